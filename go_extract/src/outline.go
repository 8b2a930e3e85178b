package main

import (
	"fmt"
	"go/ast"
	"go/printer"
	"go/token"
	"strings"
)

// An outline lists what a file declares. Types are written without parameter names, and with
// each package under its usual name, so that neither a rename nor an alias changes them.
type outline struct {
	File         string            `json:"file"`
	Package      string            `json:"package"`
	Imports      map[string]string `json:"imports,omitempty"`
	Problems     []problem         `json:"problems,omitempty"`
	Declarations []declaration     `json:"declarations"`
}

type declaration struct {
	Kind    string   `json:"kind"` // func, method, type, field, embedded, var or const
	Name    string   `json:"name"`
	Owner   string   `json:"owner,omitempty"` // the type that a method, field or embedded type is part of
	Type    string   `json:"type"`
	Pointer bool     `json:"pointer,omitempty"` // a method's receiver is a pointer
	Params  []string `json:"params,omitempty"`
	Results []string `json:"results,omitempty"`
	Line    int      `json:"line"`
}

type outliner struct {
	*source
	found []declaration
}

func outlineOf(in input) outline {
	o := &outliner{source: parse(in), found: []declaration{}}
	o.guard(func() { o.eachDeclaration(o.function, o.group) })
	return outline{in.File, o.tree.Name.Name, o.imports, o.problems, o.found}
}

func (o *outliner) add(d declaration, name *ast.Ident) {
	if name.Name != "_" {
		d.Name, d.Line = name.Name, o.line(name.Pos())
		o.found = append(o.found, d)
	}
}

func (o *outliner) function(decl *ast.FuncDecl) {
	d := o.signature("func", decl.Type)
	if d.Owner = receiverName(decl); d.Owner != "" {
		d.Kind = "method"
		_, d.Pointer = decl.Recv.List[0].Type.(*ast.StarExpr)
	}
	o.add(d, decl.Name)
}

func (o *outliner) signature(kind string, typ *ast.FuncType) declaration {
	d := declaration{Kind: kind, Params: o.types(typ.Params), Results: o.types(typ.Results)}
	d.Type = strings.TrimPrefix(o.render(typ), "func")
	return d
}

func (o *outliner) types(list *ast.FieldList) []string {
	var types []string
	for _, field := range unnamed(list) {
		types = append(types, o.render(field.Type))
	}
	return types
}

func (o *outliner) group(decl *ast.GenDecl) {
	var repeated *ast.ValueSpec // a constant with no value repeats the last one that has one
	for index, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			o.typeSpec(spec)
		case *ast.ValueSpec:
			if decl.Tok == token.VAR || len(spec.Values) > 0 || repeated == nil {
				repeated = spec
			}
			for i, name := range spec.Names {
				value := valueOf(i, len(spec.Names), repeated.Values)
				o.add(declaration{Kind: decl.Tok.String(), Type: o.valueType(decl.Tok, repeated.Type, value, index)}, name)
			}
		}
	}
}

// valueType describes a constant by type and value, and a variable by as much as fixes its type.
func (o *outliner) valueType(kind token.Token, typ, value ast.Expr, index int) string {
	text := o.render(typ)
	switch {
	case value == nil:
	case kind == token.CONST:
		text += " = " + o.render(value)
		if contains(value, func(node ast.Node) bool { name, ok := node.(*ast.Ident); return ok && name.Name == "iota" }) {
			text += fmt.Sprintf(" (iota = %d)", index)
		}
	case typ == nil:
		text = "= " + o.origin(value)
	}
	return strings.TrimSpace(text)
}

func (o *outliner) origin(value ast.Expr) string {
	switch value := value.(type) {
	case *ast.CallExpr:
		if name := lastName(value.Fun); (name == "make" || name == "new") && len(value.Args) > 0 {
			return name + "(" + o.render(value.Args[0]) + ")"
		}
		return o.origin(value.Fun) + "(...)"
	case *ast.CompositeLit:
		return o.render(value.Type) + "{...}"
	case *ast.FuncLit:
		return o.render(value.Type)
	case *ast.UnaryExpr:
		return value.Op.String() + o.origin(value.X)
	}
	return o.render(value)
}

func (o *outliner) typeSpec(spec *ast.TypeSpec) {
	var header string
	if spec.TypeParams != nil {
		generic := o.render(&ast.FuncType{TypeParams: spec.TypeParams, Params: &ast.FieldList{}})
		header = strings.TrimSuffix(strings.TrimPrefix(generic, "func"), "()") + " "
	}
	if spec.Assign.IsValid() {
		header += "= "
	}
	var members []*ast.Field
	var isInterface bool
	switch typ := spec.Type.(type) {
	case *ast.StructType:
		header, members = header+"struct", typ.Fields.List
	case *ast.InterfaceType:
		header, members, isInterface = header+"interface", typ.Methods.List, true
	default:
		header += o.render(typ)
	}
	o.add(declaration{Kind: "type", Type: header}, spec.Name)
	for _, member := range members {
		d, names := declaration{Kind: "field"}, member.Names
		if method, ok := member.Type.(*ast.FuncType); ok && isInterface {
			d = o.signature("method", method)
		} else {
			d.Type = o.render(member.Type)
		}
		if len(names) == 0 {
			d.Kind, names = "embedded", []*ast.Ident{{Name: lastName(bareType(member.Type)), NamePos: member.Pos()}}
		}
		d.Owner = spec.Name.Name
		for _, name := range names {
			o.add(d, name)
		}
	}
}

// render prints an expression on one line, in its normal form. It rewrites the tree to do so.
func (s *source) render(expr ast.Expr) string {
	if expr == nil {
		return ""
	}
	if literal, ok := expr.(*ast.BasicLit); ok && !strings.Contains(literal.Value, "\n") {
		return literal.Value
	}
	ast.Inspect(expr, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncType:
			for _, list := range []*ast.FieldList{node.Params, node.Results} {
				if list != nil {
					list.List = unnamed(list)
				}
			}
		case *ast.Field:
			node.Doc, node.Comment = nil, nil
		case *ast.SelectorExpr:
			// A name with no position has been rewritten already.
			if name, ok := node.X.(*ast.Ident); ok && name.Pos().IsValid() && s.imports[name.Name] != "" {
				node.X = ast.NewIdent(usualName(s.imports[name.Name]))
			}
		}
		return true
	})
	var text strings.Builder
	if err := printer.Fprint(&text, token.NewFileSet(), expr); err != nil {
		return s.spelling(expr)
	}
	return oneLine(text.String())
}

// unnamed gives one nameless field for each parameter of a list.
func unnamed(list *ast.FieldList) []*ast.Field {
	if list == nil {
		return nil
	}
	var fields []*ast.Field
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			fields = append(fields, &ast.Field{Type: field.Type})
		}
	}
	return fields
}
