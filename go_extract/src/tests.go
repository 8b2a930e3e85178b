package main

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
)

const sweepDepth = 3

// testHazards adds the facts that only a node of a test file gives rise to.
func (x *extraction) testHazards(node ast.Node, ancestors []ast.Node) {
	if x.isSkip(node, ancestors) {
		x.unsafe("t_skip", "", node.Pos())
	}
	loop, ok := node.(*ast.ForStmt)
	if !ok {
		return
	}
	if bound := x.powerOfTwo(loop, ancestors); bound != nil {
		x.site(fact{Fact: "test_sweep", Kind: "bitmask", Detail: x.spelling(bound)}, loop.Pos())
	}
	depth := 1
	for _, ancestor := range ancestors {
		if _, ok := ancestor.(*ast.ForStmt); ok {
			depth++
		}
	}
	if depth >= sweepDepth {
		x.site(fact{Fact: "test_sweep", Kind: "nested-loops", Detail: strconv.Itoa(depth)}, loop.Pos())
	}
}

func (s *source) isSkip(node ast.Node, ancestors []ast.Node) bool {
	subject, ok := methodCall(calledForEffect(node), "Skip", "Skipf", "SkipNow")
	return ok && s.mayBeTesting(subject, ancestors)
}

// mayBeTesting is false only where the file shows that a value has nothing to do with testing.TB.
func (s *source) mayBeTesting(expr ast.Expr, ancestors []ast.Node) bool {
	name, ok := ast.Unparen(expr).(*ast.Ident)
	if !ok {
		return true
	}
	variable, isLocal := lookup(name, ancestors)
	if !isLocal {
		return s.imports[name.Name] == ""
	}
	if variable.typ != nil {
		return s.holdsTesting(variable.typ)
	}
	return variable.value == nil || contains(variable.value, func(node ast.Node) bool {
		if _, ok := methodCall(node, "T"); ok { // a suite's accessor
			return true
		}
		use, ok := node.(*ast.Ident)
		if !ok {
			return false
		}
		_, isLocal := lookup(use, ancestors)
		return isLocal && s.mayBeTesting(use, ancestors)
	})
}

// holdsTesting reports whether a type is from package testing, or is declared here with one that is.
func (s *source) holdsTesting(typ ast.Expr) bool {
	isTesting := func(node ast.Node) bool {
		expr, ok := node.(ast.Expr)
		return ok && s.isMember(expr, nil, "testing", "T", "B", "F", "TB")
	}
	name := lastName(bareType(typ))
	return contains(typ, isTesting) || slices.ContainsFunc(typeSpecs(s.tree), func(spec *ast.TypeSpec) bool {
		return spec.Name.Name == name && contains(spec.Type, isTesting)
	})
}

// powerOfTwo finds 1 << x or math.Pow(2, x) in the header of a loop.
func (s *source) powerOfTwo(loop *ast.ForStmt, ancestors []ast.Node) ast.Node {
	for _, part := range []ast.Node{loop.Cond, loop.Init, loop.Post} {
		if part == nil {
			continue
		}
		for node := range ast.Preorder(part) {
			switch node := node.(type) {
			case *ast.BinaryExpr:
				if node.Op == token.SHL && isNumber(node.X, 1) {
					return node
				}
			case *ast.CallExpr:
				if len(node.Args) == 2 && isNumber(node.Args[0], 2) && s.isMember(node.Fun, ancestors, "math", "Pow") {
					return node
				}
			}
		}
	}
	return nil
}

func isNumber(expr ast.Expr, want float64) bool {
	literal, ok := ast.Unparen(expr).(*ast.BasicLit)
	if !ok {
		return false
	}
	value, err := strconv.ParseFloat(literal.Value, 64)
	return err == nil && value == want
}
