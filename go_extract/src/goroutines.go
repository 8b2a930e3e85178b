package main

import (
	"go/ast"
	"go/token"
	"slices"
)

// isOwned reports whether something waits for the goroutine: a wait group that was added to
// before it and that it marks done, or a channel that it signals and its starter then reads.
func (s *source) isOwned(start *ast.GoStmt, ancestors []ast.Node) bool {
	bodies := s.bodiesOf(start.Call.Fun, ancestors)
	// Where the goroutine's code is in another file, it must be handed a value of the right kind.
	takesPart := func(shared ast.Expr, acts func(ast.Node) ast.Expr, isRightKind func(ast.Expr) bool) bool {
		name := lastName(shared)
		if name == "" {
			return false
		}
		handed := slices.ContainsFunc(start.Call.Args, func(arg ast.Expr) bool {
			if address, ok := arg.(*ast.UnaryExpr); ok && address.Op == token.AND {
				arg = address.X
			}
			return lastName(arg) == name
		})
		if len(bodies) == 0 {
			return handed && isRightKind(shared)
		}
		return slices.ContainsFunc(bodies, func(body ast.Node) bool {
			return contains(body, func(node ast.Node) bool {
				subject := acts(node)
				return subject != nil && (handed || lastName(subject) == name)
			})
		})
	}
	isOwnChannel := func(expr ast.Expr) bool {
		name, ok := expr.(*ast.Ident)
		if !ok {
			return false
		}
		variable, _ := lookup(name, ancestors)
		made, ok := variable.value.(*ast.CallExpr)
		if ok = ok && lastName(made.Fun) == "make" && len(made.Args) > 0; ok {
			_, ok = made.Args[0].(*ast.ChanType)
		}
		return ok
	}
	return contains(ancestors[1], func(node ast.Node) bool {
		if node.Pos() >= start.End() {
			return takesPart(receivedFrom(node), signalled, isOwnChannel)
		}
		group, adds := methodCall(calledForEffect(node), "Add")
		return adds && node.End() <= start.Pos() && takesPart(group, markedDone, s.isWaitedFor)
	})
}

func (s *source) isWaitedFor(group ast.Expr) bool {
	return contains(s.tree, func(node ast.Node) bool {
		subject, waits := methodCall(node, "Wait")
		return waits && lastName(subject) == lastName(group)
	})
}

// bodiesOf finds the code that a callee may stand for, as far as this file tells.
func (s *source) bodiesOf(callee ast.Expr, ancestors []ast.Node) []ast.Node {
	callee = ast.Unparen(callee)
	if name, ok := callee.(*ast.Ident); ok {
		if variable, ok := lookup(name, ancestors); ok {
			callee = variable.value
		}
	}
	if literal, ok := callee.(*ast.FuncLit); ok {
		return []ast.Node{literal.Body}
	}
	var bodies []ast.Node
	for _, decl := range s.tree.Decls {
		if function, ok := decl.(*ast.FuncDecl); ok && function.Body != nil && function.Name.Name == lastName(callee) {
			bodies = append(bodies, function.Body)
		}
	}
	return bodies
}

func markedDone(node ast.Node) ast.Expr {
	if group, ok := methodCall(calledForEffect(node), "Done"); ok {
		return group
	}
	return nil
}

func signalled(node ast.Node) ast.Expr {
	switch node := node.(type) {
	case *ast.SendStmt:
		return node.Chan
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok && name.Name == "close" && len(node.Args) == 1 {
			return node.Args[0]
		}
	}
	return nil
}

func receivedFrom(node ast.Node) ast.Expr {
	switch node := node.(type) {
	case *ast.UnaryExpr:
		if node.Op == token.ARROW {
			return node.X
		}
	case *ast.RangeStmt:
		if node.Value == nil { // a channel yields one value a turn
			return node.X
		}
	}
	return nil
}
