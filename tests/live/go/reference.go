//go:build ignore

// Prints what go/parser and go/build say of each file that is named on stdin.
package main

import (
	"bufio"
	"encoding/json"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
)

type function struct {
	Name  string
	Start int
	// The offsets of the braces of its body; zero where it has none.
	Open, Close int
}

type file struct {
	Path, Package string
	Imports       []string
	Functions     []function
	// Whether it is built for each target of the command line, such as linux/amd64.
	Built []bool
}

func main() {
	out := json.NewEncoder(os.Stdout)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		set := token.NewFileSet()
		tree, err := parser.ParseFile(set, lines.Text(), nil, parser.SkipObjectResolution)
		if err != nil {
			panic(err)
		}
		offset := set.File(tree.Pos()).Offset
		found := file{lines.Text(), tree.Name.Name, []string{}, []function{}, nil}
		for _, spec := range tree.Imports {
			found.Imports = append(found.Imports, strings.Trim(spec.Path.Value, "\"`"))
		}
		for _, declaration := range tree.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok {
				entry := function{Start: offset(f.Pos())}
				if f.Recv == nil {
					entry.Name = f.Name.Name
				}
				if f.Body != nil {
					entry.Open, entry.Close = offset(f.Body.Lbrace), offset(f.Body.Rbrace)
				}
				found.Functions = append(found.Functions, entry)
			}
		}
		for _, target := range os.Args[1:] {
			context := build.Default
			context.GOOS, context.GOARCH, _ = strings.Cut(target, "/")
			context.CgoEnabled, context.ToolTags = true, nil
			built, err := context.MatchFile(filepath.Split(found.Path))
			if err != nil {
				panic(err)
			}
			found.Built = append(found.Built, built)
		}
		if err := out.Encode(found); err != nil {
			panic(err)
		}
	}
}
