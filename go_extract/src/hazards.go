package main

import (
	"go/ast"
	"go/token"
	"slices"
)

// ambient lists, by import path, the members that reach process-wide state.
var ambient = map[string][]string{
	"os":           {"Getenv", "Setenv", "LookupEnv", "Environ", "Stdin", "Stdout", "Stderr"},
	"time":         {"Now", "Since", "Until"},
	"net/http":     {"DefaultClient", "DefaultServeMux", "DefaultTransport", "Get", "Post", "Head", "PostForm"},
	"flag":         {"CommandLine", "Parse", "Args"},
	"math/rand":    {"Int", "Intn", "Int63", "Int31", "Float64", "Float32", "Seed", "Shuffle", "Perm"},
	"math/rand/v2": {"Int", "IntN", "N", "Int64", "Int32", "Float64", "Float32", "Shuffle", "Perm"},
	"log":          {"Print", "Printf", "Println", "Fatal", "Fatalf", "Fatalln", "Panic", "Panicf"},
	"log/slog":     {"Default", "Info", "Warn", "Error", "Debug", "SetDefault"},
}

func isAmbient(path, name string) bool {
	return slices.Contains(ambient[path], name)
}

// hazards adds the go_unsafe facts that one node of any file gives rise to.
func (x *extraction) hazards(node ast.Node, ancestors []ast.Node) {
	switch node := node.(type) {
	case *ast.Ident:
		if len(x.dotted) > 0 && isUse(node, ancestors[len(ancestors)-1]) {
			x.ambientUse(node, ancestors)
		}
	case *ast.SelectorExpr:
		x.ambientUse(node, ancestors)
	case *ast.GoStmt:
		if !x.isOwned(node, ancestors) {
			x.unsafe("naked_go", "", node.Pos())
		}
	case *ast.BinaryExpr:
		if (node.Op == token.EQL || node.Op == token.NEQ) && (isErrorText(node.X) || isErrorText(node.Y)) {
			x.unsafe("error_string_match", "", node.Pos())
		}
	case *ast.CallExpr:
		if slices.ContainsFunc(node.Args, isErrorText) &&
			x.isMember(node.Fun, ancestors, "strings", "Contains", "HasPrefix", "HasSuffix", "EqualFold") {
			x.unsafe("error_string_match", "", node.Pos())
		}
	}
}

func (x *extraction) ambientUse(node ast.Node, ancestors []ast.Node) {
	if path, name, ok := x.member(node, ancestors, isAmbient); ok {
		x.unsafe("ambient_call", path+"."+name, node.Pos())
	}
}

func isErrorText(expr ast.Expr) bool {
	call, ok := ast.Unparen(expr).(*ast.CallExpr)
	if !ok || len(call.Args) > 0 {
		return false
	}
	_, ok = methodCall(call, "Error")
	return ok
}
