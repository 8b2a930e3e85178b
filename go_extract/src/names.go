package main

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var majorVersion = regexp.MustCompile(`[/.]v[0-9]+$`)

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value)
	return path
}

// usualName is the name that a package has by convention: rand for math/rand/v2.
func usualName(path string) string {
	path = majorVersion.ReplaceAllString(path, "")
	return path[strings.LastIndex(path, "/")+1:]
}

func localName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return usualName(importPath(spec))
}

// A local is a name declared inside a function, or a type parameter.
type local struct {
	name  *ast.Ident
	typ   ast.Expr // nil unless the declaration spells it
	value ast.Expr // nil unless the name has an initializer of its own
}

// localsAt lists the locals in scope at pos, outermost first, given the nodes around pos.
func localsAt(ancestors []ast.Node, pos token.Pos) []local {
	var found []local
	fields := func(lists ...*ast.FieldList) {
		for _, list := range lists {
			if list == nil {
				continue
			}
			for _, field := range list.List {
				for _, name := range field.Names {
					found = append(found, local{name: name, typ: field.Type})
				}
			}
		}
	}
	statements := func(list ...ast.Stmt) {
		for _, statement := range list {
			if statement != nil && statement.End() <= pos {
				found = append(found, declaredBy(statement)...)
			}
		}
	}
	for _, ancestor := range ancestors {
		switch node := ancestor.(type) {
		case *ast.FuncDecl:
			fields(node.Type.TypeParams)
			if node.Body != nil && node.Body.Pos() <= pos {
				fields(node.Recv, node.Type.Params, node.Type.Results)
			}
		case *ast.FuncLit:
			if node.Body.Pos() <= pos {
				fields(node.Type.Params, node.Type.Results)
			}
		case *ast.TypeSpec:
			fields(node.TypeParams)
		case *ast.GenDecl:
			if len(ancestors) > 1 && ancestors[1] != ancestor {
				for _, spec := range node.Specs {
					if spec.End() <= pos {
						found = append(found, declaredBySpec(spec)...)
					}
				}
			}
		case *ast.BlockStmt:
			statements(node.List...)
		case *ast.CaseClause:
			statements(node.Body...)
		case *ast.CommClause:
			statements(node.Comm)
			statements(node.Body...)
		case *ast.IfStmt:
			statements(node.Init)
		case *ast.ForStmt:
			statements(node.Init)
		case *ast.SwitchStmt:
			statements(node.Init)
		case *ast.TypeSwitchStmt:
			statements(node.Init, node.Assign)
		case *ast.RangeStmt:
			if node.Tok == token.DEFINE && node.Body.Pos() <= pos {
				found = append(found, defined([]ast.Expr{node.Key, node.Value}, nil)...)
			}
		}
	}
	return found
}

func declaredBy(statement ast.Stmt) []local {
	var found []local
	switch node := statement.(type) {
	case *ast.LabeledStmt:
		return declaredBy(node.Stmt)
	case *ast.AssignStmt:
		if node.Tok == token.DEFINE {
			return defined(node.Lhs, node.Rhs)
		}
	case *ast.DeclStmt:
		if group, ok := node.Decl.(*ast.GenDecl); ok {
			for _, spec := range group.Specs {
				found = append(found, declaredBySpec(spec)...)
			}
		}
	}
	return found
}

func declaredBySpec(spec ast.Spec) []local {
	var found []local
	switch node := spec.(type) {
	case *ast.TypeSpec:
		found = append(found, local{name: node.Name})
	case *ast.ValueSpec:
		for i, name := range node.Names {
			found = append(found, local{name, node.Type, valueOf(i, len(node.Names), node.Values)})
		}
	}
	return found
}

func defined(names, values []ast.Expr) []local {
	var found []local
	for i, expr := range names {
		if name, ok := expr.(*ast.Ident); ok {
			found = append(found, local{name: name, value: valueOf(i, len(names), values)})
		}
	}
	return found
}

func valueOf(index, names int, values []ast.Expr) ast.Expr {
	if len(values) != names {
		return nil
	}
	return values[index]
}

// lookup finds the innermost local that a use of a name refers to.
func lookup(use *ast.Ident, ancestors []ast.Node) (local, bool) {
	for _, candidate := range slices.Backward(localsAt(ancestors, use.Pos())) {
		if candidate.name.Name == use.Name {
			return candidate, true
		}
	}
	return local{}, false
}

// member resolves pkg.Name, or a dot-imported Name, to its import path and name. It succeeds only
// for what wanted accepts, and not where a local shadows the import.
func (s *source) member(expr ast.Node, ancestors []ast.Node, wanted func(path, name string) bool) (path, name string, ok bool) {
	var head *ast.Ident
	switch node := expr.(type) {
	case *ast.SelectorExpr:
		if head, ok = node.X.(*ast.Ident); ok {
			path, name = s.imports[head.Name], node.Sel.Name
		}
	case *ast.Ident:
		if i := slices.IndexFunc(s.dotted, func(p string) bool { return wanted(p, node.Name) }); i >= 0 {
			head, path, name = node, s.dotted[i], node.Name
		}
	}
	if path == "" || !wanted(path, name) {
		return "", "", false
	}
	_, shadowed := lookup(head, ancestors)
	return path, name, !shadowed
}

// isMember reports whether expr is one of the named members of the package at path.
func (s *source) isMember(expr ast.Expr, ancestors []ast.Node, path string, names ...string) bool {
	_, _, ok := s.member(ast.Unparen(expr), ancestors, func(p, name string) bool {
		return p == path && slices.Contains(names, name)
	})
	return ok
}

// isUse tells a reference to a name from a declaration, a selected name or a struct literal's key.
func isUse(name *ast.Ident, parent ast.Node) bool {
	switch node := parent.(type) {
	case *ast.SelectorExpr:
		return node.Sel != name
	case *ast.KeyValueExpr:
		return node.Key != name
	case *ast.Field:
		return !slices.Contains(node.Names, name)
	case *ast.ValueSpec:
		return !slices.Contains(node.Names, name)
	case *ast.TypeSpec:
		return node.Name != name
	case *ast.AssignStmt:
		return node.Tok != token.DEFINE || !slices.Contains(node.Lhs, ast.Expr(name))
	case *ast.RangeStmt:
		return node.Tok != token.DEFINE || node.X == name
	case *ast.File, *ast.FuncDecl, *ast.ImportSpec, *ast.LabeledStmt, *ast.BranchStmt:
		return false
	}
	return true
}

// bareType strips parentheses, a pointer and type arguments from a type.
func bareType(expr ast.Expr) ast.Expr {
	for {
		switch node := expr.(type) {
		case *ast.ParenExpr:
			expr = node.X
		case *ast.StarExpr:
			expr = node.X
		case *ast.IndexExpr:
			expr = node.X
		case *ast.IndexListExpr:
			expr = node.X
		default:
			return expr
		}
	}
}

// lastName is b for both b and a.b, and empty for any other expression.
func lastName(expr ast.Expr) string {
	switch node := expr.(type) {
	case *ast.Ident:
		return node.Name
	case *ast.SelectorExpr:
		return node.Sel.Name
	}
	return ""
}

func receiverName(decl *ast.FuncDecl) string {
	if decl.Recv == nil || len(decl.Recv.List) == 0 {
		return ""
	}
	return lastName(bareType(decl.Recv.List[0].Type))
}

// methodCall returns x if node is a call x.Name(...) of one of the names.
func methodCall(node ast.Node, names ...string) (ast.Expr, bool) {
	if call, ok := node.(*ast.CallExpr); ok {
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			return selector.X, slices.Contains(names, selector.Sel.Name)
		}
	}
	return nil, false
}

// calledForEffect returns the call of a statement that discards its results, or nil.
func calledForEffect(node ast.Node) ast.Node {
	switch statement := node.(type) {
	case *ast.ExprStmt:
		return statement.X
	case *ast.DeferStmt:
		return statement.Call
	}
	return nil
}
