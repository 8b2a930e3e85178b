package main

import (
	"go/ast"
	"go/constant"
	"go/doc"
	"go/token"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file finds what the go command and the compiler judge, and a type checker does not.

// From this length on, an array of arrays may be over the compiler's limits.
const largeLength = 10_000

// A goDirective is a //go: comment. A build constraint counts only where it is misplaced.
type goDirective struct {
	Text string `json:"text"`
	// Place is a digest of all that decides whether the compiler accepts it there.
	Place string `json:"place"`
}

// A risk is a construct that only the compiler can judge.
type risk struct {
	// Kind is large_array, channel_of_named_type, unnamed_interface, generic_alias,
	// measured_constant, embed_into_named_type or unfinished_call.
	Kind string `json:"kind"`
	// Digest differs once the construct does.
	Digest string `json:"digest,omitempty"`
	// Mentions are the names in an array's type, as in a topLevel.
	Mentions string `json:"mentions,omitempty"`
}

// A testFunction is one that go test looks at because of its name.
type testFunction struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // Test, Benchmark, Fuzz or Example
	// Takes is X for func(*X) and func(*pkg.X), and empty for any other signature.
	Takes string `json:"takes,omitempty"`
	Line  int    `json:"line"`
}

func (s *source) goDirectives() []goDirective {
	var found []goDirective
	for _, group := range s.tree.Comments {
		for _, comment := range group.List {
			isConstraint := strings.HasPrefix(comment.Text, "//go:build") && comment.Pos() < s.tree.Package
			if !strings.HasPrefix(comment.Text, "//go:") || isConstraint {
				continue
			}
			before := s.between(s.lines.LineStart(s.line(comment.Pos())), comment.Pos())
			subject := s.codeAfter(group)
			found = append(found, goDirective{comment.Text, digest(before, subject, s.within(comment.Pos()))})
		}
	}
	return found
}

// codeAfter is the next line of code, and all of a variable or constant that starts on it.
func (s *source) codeAfter(comments *ast.CommentGroup) string {
	end := comments.End()
	first := slices.Index(s.tree.Comments, comments)
	for _, next := range s.tree.Comments[first+1:] {
		if strings.TrimSpace(s.between(end, next.Pos())) != "" {
			break
		}
		end = next.End()
	}
	line, _, _ := strings.Cut(strings.TrimSpace(s.text[s.lines.Offset(end):]), "\n")
	for _, decl := range s.tree.Decls {
		if decl.End() <= end {
			continue
		}
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok != token.IMPORT && group.Tok != token.TYPE {
			next := slices.IndexFunc(group.Specs, func(spec ast.Spec) bool { return spec.End() > end })
			if next >= 0 {
				if code := strings.TrimSpace(s.between(end, group.Specs[next].End())); len(code) > len(line) {
					return code
				}
			}
		}
		break
	}
	return line
}

// lineDirectives leaves out a malformed one, which is a syntax error.
func (s *source) lineDirectives() []int {
	var offsets []int
	for _, group := range s.tree.Comments {
		for _, comment := range group.List {
			offset := s.lines.Offset(comment.Pos())
			startsLine := offset == 0 || s.text[offset-1] == '\n'
			isPlaced := strings.HasPrefix(comment.Text, "/*line ") ||
				startsLine && strings.HasPrefix(comment.Text, "//line ")
			isMalformed := len(s.problems) > 0 && encloses(comment, s.lines.Pos(s.firstError))
			if isPlaced && strings.Contains(comment.Text, ":") && !isMalformed {
				offsets = append(offsets, s.scalars(offset+len("//")))
			}
		}
	}
	return offsets
}

func (s *source) risks() []risk {
	var found []risk
	add := func(kind string, node ast.Node) {
		found = append(found, risk{Kind: kind, Digest: digest(s.tokens(node.Pos(), node.End()))})
	}
	walk(s.tree, func(node ast.Node, ancestors []ast.Node) {
		switch node := node.(type) {
		case *ast.ArrayType:
			if mayBeLarge(node) {
				add("large_array", node)
				found[len(found)-1].Mentions = mentions(node)
			}
		case *ast.ChanType:
			if array, ok := ast.Unparen(node.Value).(*ast.ArrayType); ok && array.Len != nil {
				add("large_array", node)
			} else if holdsNamedType(node) {
				add("channel_of_named_type", node)
			}
		case *ast.CompositeLit:
			if _, isArray := node.Type.(*ast.ArrayType); isArray && slices.ContainsFunc(node.Elts, hasLargeIndex) {
				add("large_array", node)
			}
		case *ast.TypeSpec:
			if node.Assign.IsValid() && node.TypeParams != nil {
				add("generic_alias", node)
			}
		case *ast.GenDecl:
			if node.Tok == token.CONST && len(ancestors) == 1 && contains(node, isMeasure) {
				add("measured_constant", node)
			}
		case *ast.InterfaceType:
			if isUnnamedInAType(ancestors) && slices.ContainsFunc(node.Methods.List, embedsLocalType) {
				add("unnamed_interface", node)
			}
		}
	})
	if s.embedsIntoNamedType() {
		found = append(found, risk{Kind: "embed_into_named_type"})
	}
	if s.hasUnfinishedCall {
		found = append(found, risk{Kind: "unfinished_call"})
	}
	return found
}

// isMeasure reports whether a node takes a constant from the type of a variable or of a call.
func isMeasure(node ast.Node) bool {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) != 1 {
		return false
	}
	_, isLiteral := call.Args[0].(*ast.BasicLit)
	measures := []string{"len", "cap", "Sizeof", "Alignof", "Offsetof"}
	return !isLiteral && slices.Contains(measures, lastName(ast.Unparen(call.Fun)))
}

// mayBeLarge reports whether an array is long, has a length that is given by a name, or holds
// other arrays.
func mayBeLarge(array *ast.ArrayType) bool {
	if array.Len == nil {
		return false
	}
	isName := func(node ast.Node) bool {
		_, ok := node.(*ast.Ident)
		return ok
	}
	inner, isNested := ast.Unparen(array.Elt).(*ast.ArrayType)
	return isLarge(array.Len) || contains(array.Len, isName) || isNested && inner.Len != nil
}

// holdsNamedType reports whether the size of a channel's element cannot be seen from its spelling.
func holdsNamedType(channel *ast.ChanType) bool {
	switch element := ast.Unparen(channel.Value).(type) {
	case *ast.Ident:
		return !doc.IsPredeclared(element.Name)
	case *ast.SelectorExpr, *ast.IndexExpr, *ast.IndexListExpr:
		return true
	case *ast.StructType:
		return element.Fields.NumFields() > 0
	}
	return false
}

// isLarge reports whether the literals of a constant expression show that it may be large.
func isLarge(length ast.Expr) bool {
	return contains(length, func(node ast.Node) bool {
		expr, ok := node.(ast.Expr)
		if !ok {
			return false
		}
		shift, ok := expr.(*ast.BinaryExpr)
		return magnitude(expr) >= largeLength || ok && shift.Op == token.SHL && magnitude(shift.Y) >= 10
	})
}

// magnitude is the value of a number or of a product of numbers, and else 1.
func magnitude(expr ast.Expr) float64 {
	switch node := ast.Unparen(expr).(type) {
	case *ast.BasicLit:
		if value := constant.ToFloat(constant.MakeFromLiteral(node.Value, node.Kind, 0)); value.Kind() == constant.Float {
			number, _ := constant.Float64Val(value)
			return number
		}
	case *ast.BinaryExpr:
		if node.Op == token.MUL {
			return magnitude(node.X) * magnitude(node.Y)
		}
	}
	return 1
}

func hasLargeIndex(element ast.Expr) bool {
	keyed, ok := element.(*ast.KeyValueExpr)
	return ok && isLarge(keyed.Key)
}

// isUnnamedInAType reports whether a type literal is part of a type's declaration, or has only an
// alias for a name. No other can be part of a cycle.
func isUnnamedInAType(ancestors []ast.Node) bool {
	if spec, ok := ancestors[len(ancestors)-1].(*ast.TypeSpec); ok {
		return spec.Assign.IsValid()
	}
	return slices.ContainsFunc(ancestors, func(node ast.Node) bool {
		_, ok := node.(*ast.TypeSpec)
		return ok
	})
}

func embedsLocalType(member *ast.Field) bool {
	_, isLocal := bareType(member.Type).(*ast.Ident)
	return isLocal && len(member.Names) == 0
}

// embedsIntoNamedType reports whether a //go:embed fills a variable of one of the package's types.
func (s *source) embedsIntoNamedType() bool {
	if !strings.Contains(s.text, "//go:embed") {
		return false
	}
	previous := s.tree.Package
	for _, decl := range s.tree.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.VAR {
			for _, spec := range group.Specs {
				typ := spec.(*ast.ValueSpec).Type
				isUsual := typ == nil || slices.Contains([]string{"string", "[]byte", "embed.FS"}, s.spelling(typ))
				if !isUsual && strings.Contains(s.between(previous, spec.Pos()), "//go:embed") {
					return true
				}
				previous = spec.End()
			}
		}
		previous = decl.End()
	}
	return false
}

func (s *source) testFunctions() []testFunction {
	var found []testFunction
	for _, decl := range s.tree.Decls {
		function, ok := decl.(*ast.FuncDecl)
		if !ok || function.Recv != nil {
			continue
		}
		for _, kind := range []string{"Test", "Benchmark", "Fuzz", "Example"} {
			rest, ok := strings.CutPrefix(function.Name.Name, kind)
			if next, _ := utf8.DecodeRuneInString(rest); ok && !unicode.IsLower(next) {
				found = append(found, testFunction{function.Name.Name, kind, takes(function.Type), s.line(function.Pos())})
			}
		}
	}
	return found
}

func takes(signature *ast.FuncType) string {
	if signature.TypeParams.NumFields() > 0 || signature.Results.NumFields() > 0 || signature.Params.NumFields() != 1 {
		return ""
	}
	if pointer, ok := signature.Params.List[0].Type.(*ast.StarExpr); ok {
		return lastName(pointer.X)
	}
	return ""
}
