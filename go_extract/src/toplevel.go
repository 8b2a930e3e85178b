package main

import (
	"go/ast"
	"go/doc"
	"go/scanner"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A topLevel is a function, a method, or one spec of a type, var or const declaration.
type topLevel struct {
	Kind     string   `json:"kind"` // func, type, var or const
	Names    []string `json:"names"`
	Receiver string   `json:"receiver,omitempty"`
	// Two declarations with one Digest mean the same, as long as what they mention does.
	Digest string `json:"digest"`
	// Mentions are the names that it uses outside its body, between blanks: a plain name, x.Name
	// for what may come from an import, and .name for a private field or method.
	Mentions string `json:"mentions,omitempty"`
	Alias    bool   `json:"alias,omitempty"`
	// Promotes is set on a type that may have fields or methods of another.
	Promotes bool `json:"promotes,omitempty"`
	// It stands from Line to End. The body of a function opens on the line Body.
	Line int `json:"line"`
	Body int `json:"body,omitempty"`
	End  int `json:"end"`
}

func (s *source) topLevels() []topLevel {
	var found []topLevel
	s.eachDeclaration(
		func(decl *ast.FuncDecl) { found = append(found, s.topFunction(decl)) },
		func(group *ast.GenDecl) { found = append(found, s.topGroup(group)...) },
	)
	return found
}

func (s *source) topFunction(decl *ast.FuncDecl) topLevel {
	t := topLevel{Kind: "func", Names: []string{decl.Name.Name}, Receiver: receiverName(decl)}
	t.Line, t.End = s.line(decl.Pos()), s.line(decl.End())
	end := decl.End()
	if decl.Body != nil {
		t.Body = s.line(decl.Body.Lbrace)
		if !mayWrapPrintf(decl.Type) {
			end = decl.Body.Lbrace + 1
		}
	}
	t.Digest = digest(s.tokens(decl.Pos(), end))
	if decl.Recv != nil {
		t.Mentions = mentions(decl.Recv, decl.Type)
	} else {
		t.Mentions = mentions(decl.Type)
	}
	return t
}

// mayWrapPrintf reports whether vet may judge the callers of the function by its body.
func mayWrapPrintf(signature *ast.FuncType) bool {
	params := signature.Params.List
	if len(params) == 0 {
		return false
	}
	variadic, ok := params[len(params)-1].Type.(*ast.Ellipsis)
	if !ok {
		return false
	}
	_, isInterface := variadic.Elt.(*ast.InterfaceType)
	return isInterface || lastName(variadic.Elt) == "any"
}

func (s *source) topGroup(group *ast.GenDecl) []topLevel {
	var found []topLevel
	var repeated *ast.ValueSpec // a constant with no value repeats the last one that has one
	for index, spec := range group.Specs {
		t := topLevel{Kind: group.Tok.String(), Line: s.line(spec.Pos()), End: s.line(spec.End())}
		parts := []string{t.Kind, s.tokens(spec.Pos(), spec.End())}
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			t.Names, t.Mentions = []string{spec.Name.Name}, mentions(spec)
			t.Alias, t.Promotes = spec.Assign.IsValid(), promotes(spec.Type)
		case *ast.ValueSpec:
			if group.Tok == token.VAR || len(spec.Values) > 0 || repeated == nil {
				repeated = spec
			} else {
				parts = append(parts, s.tokens(repeated.Pos(), repeated.End()))
			}
			for _, name := range spec.Names {
				t.Names = append(t.Names, name.Name)
			}
			t.Mentions = mentions(repeated)
			if slices.Contains(strings.Fields(t.Mentions), "iota") {
				parts = append(parts, strconv.Itoa(index))
			}
		default:
			continue
		}
		t.Digest = digest(parts...)
		found = append(found, t)
	}
	return found
}

func promotes(typ ast.Expr) bool {
	switch typ := ast.Unparen(typ).(type) {
	case *ast.StructType:
		return len(embeddedIn(typ)) > 0
	case *ast.ArrayType, *ast.MapType, *ast.FuncType, *ast.ChanType:
		return false
	case *ast.Ident:
		return !doc.IsPredeclared(typ.Name)
	}
	return true // it takes its fields from a named type
}

func mentions(roots ...ast.Node) string {
	found := map[string]bool{}
	for _, root := range roots {
		walk(root, func(node ast.Node, ancestors []ast.Node) {
			switch node := node.(type) {
			case *ast.SelectorExpr:
				if name := qualified(node); name != "" {
					found[name] = true
				}
			case *ast.Ident:
				isPlain, isMember := roleOf(node, ancestors)
				if isPlain {
					found[node.Name] = true
				}
				if isMember && !node.IsExported() {
					found["."+node.Name] = true
				}
			}
		})
	}
	return strings.Join(slices.Sorted(maps.Keys(found)), " ")
}

// roleOf says whether a name may refer to a top-level declaration, and whether to a field or method.
func roleOf(name *ast.Ident, ancestors []ast.Node) (isPlain, isMember bool) {
	switch parent := ancestors[len(ancestors)-1].(type) {
	case *ast.SelectorExpr:
		return parent.Sel != name, parent.Sel == name
	case *ast.KeyValueExpr:
		return true, parent.Key == name
	case *ast.Field:
		if !slices.Contains(parent.Names, name) {
			return true, false
		}
		for _, holder := range ancestors[max(len(ancestors)-3, 0):] {
			switch holder.(type) {
			case *ast.StructType, *ast.InterfaceType:
				return false, true
			}
		}
		return false, false // a parameter
	case *ast.ValueSpec:
		return !slices.Contains(parent.Names, name), false
	case *ast.TypeSpec:
		return parent.Name != name, false
	}
	return true, false
}

// tokens spells a stretch of the text without its comments and spacing.
func (s *source) tokens(start, end token.Pos) string {
	var spelled strings.Builder
	scan(s.between(start, end), 0, func(_ int, kind token.Token, text string) bool {
		if !kind.IsLiteral() {
			text = kind.String()
		}
		spelled.WriteString(text)
		spelled.WriteByte(' ')
		return true
	})
	return spelled.String()
}

// scan visits the tokens of a text, each with its byte offset, while visit returns true.
func scan(text string, mode scanner.Mode, visit func(offset int, kind token.Token, text string) bool) {
	var tokens scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(text))
	tokens.Init(file, []byte(text), nil, mode)
	for {
		pos, kind, spelled := tokens.Scan()
		if kind == token.EOF || !visit(file.Offset(pos), kind, spelled) {
			return
		}
	}
}
