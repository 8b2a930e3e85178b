package main

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

func (x *extraction) topLevelFunction(decl *ast.FuncDecl) {
	if decl.Recv != nil {
		x.item(fact{Kind: "method", Receiver: receiverName(decl)}, decl.Name, decl)
		return
	}
	x.item(fact{Kind: "func"}, decl.Name, decl)
	if decl.Name.Name == "init" {
		x.unsafe("init_decl", "", decl.Pos())
	}
}

// topLevelGroup adds the imports, the items and the conformance assertions.
func (x *extraction) topLevelGroup(group *ast.GenDecl) {
	for _, spec := range group.Specs {
		x.spec(group, spec)
	}
}

func (x *extraction) spec(group *ast.GenDecl, spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.ImportSpec:
		x.facts = append(x.facts, fact{Fact: "import", ToPath: importPath(spec), Line: x.line(spec.Pos())})
		if localName(spec) == "_" {
			x.unsafe("blank_import", importPath(spec), spec.Pos())
		}
	case *ast.TypeSpec:
		x.item(fact{Kind: "type", Underlying: underlying(spec)}, spec.Name, group, spec)
	case *ast.ValueSpec:
		for _, value := range declaredBySpec(spec) {
			if value.name.Name != "_" {
				x.item(fact{Kind: group.Tok.String()}, value.name, group, spec)
			} else if group.Tok == token.VAR {
				x.conformance(value)
			}
		}
	}
}

func (x *extraction) item(f fact, name *ast.Ident, holders ...ast.Node) {
	exported := name.IsExported()
	f.Fact, f.Symbol, f.Line = "item", name.Name, x.line(name.Pos())
	f.IsExported, f.HasDocExample = &exported, new(bool)
	f.HasMarker = slices.ContainsFunc(holders, func(node ast.Node) bool { return x.marked[node] })
	if manifest, ok := x.cells[name]; ok {
		f.Attrs = []string{manifest}
	}
	x.facts = append(x.facts, f)
}

// underlying is the predeclared scalar that a type is defined on, if it is.
func underlying(spec *ast.TypeSpec) string {
	if base, ok := ast.Unparen(spec.Type).(*ast.Ident); ok && !spec.Assign.IsValid() {
		switch base.Name {
		case "string", "bool", "byte", "rune", "float32", "float64", "uintptr",
			"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64":
			return base.Name
		}
	}
	return ""
}

// conformance recognizes var _ Seam = (*Impl)(nil).
func (x *extraction) conformance(blank local) {
	call, ok := blank.value.(*ast.CallExpr)
	if !ok || len(call.Args) != 1 || lastName(call.Args[0]) != "nil" {
		return
	}
	_, toPointer := ast.Unparen(call.Fun).(*ast.StarExpr)
	_, fromPointer := blank.typ.(*ast.StarExpr)
	impl, named := bareType(call.Fun).(*ast.Ident)
	seam := bareType(blank.typ)
	if toPointer && !fromPointer && named && lastName(seam) != "" {
		f := fact{Fact: "go_conformance", Seam: x.spelling(seam), Impl: impl.Name}
		f.Line = x.line(blank.name.Pos())
		x.facts = append(x.facts, f)
	}
}

// seamErrors checks that each XError type holds a requirement and cites it.
func (x *extraction) seamErrors() {
	hasMethod := map[string]bool{}
	for _, decl := range x.tree.Decls {
		method, ok := decl.(*ast.FuncDecl)
		if !ok || method.Name.Name != "Error" || !strings.HasSuffix(receiverName(method), "Error") {
			continue
		}
		hasMethod[receiverName(method)] = true
		if !contains(method, citesRequirement) {
			x.unsafe("seam_error_message_no_req", receiverName(method), method.Pos())
		}
	}
	for _, spec := range typeSpecs(x.tree) {
		if layout, ok := spec.Type.(*ast.StructType); ok && hasMethod[spec.Name.Name] && !hasField(layout, "Spec") {
			x.unsafe("seam_error_missing_req", spec.Name.Name, spec.Pos())
		}
	}
}

func citesRequirement(node ast.Node) bool {
	literal, ok := node.(*ast.BasicLit)
	return ok && (strings.Contains(literal.Value, "spec://") || strings.Contains(literal.Value, "violates REQ"))
}

func hasField(layout *ast.StructType, name string) bool {
	return slices.ContainsFunc(layout.Fields.List, func(field *ast.Field) bool {
		return slices.ContainsFunc(field.Names, func(n *ast.Ident) bool { return n.Name == name })
	})
}

func typeSpecs(tree *ast.File) []*ast.TypeSpec {
	var specs []*ast.TypeSpec
	for _, decl := range tree.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
			for _, spec := range group.Specs {
				specs = append(specs, spec.(*ast.TypeSpec))
			}
		}
	}
	return specs
}
