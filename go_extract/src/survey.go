package main

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
)

// A survey lists what a file promises in its doc comments, and where it turns a check away.
type survey struct {
	File      string     `json:"file"`
	Package   string     `json:"package"`
	Generated bool       `json:"generated"`
	Functions []function `json:"functions"`
	Waivers   []fact     `json:"waivers"` // of kind suppression, skip or stub
}

type function struct {
	Name      string `json:"name"` // F or T.Method
	Doc       string `json:"doc"`
	Signature string `json:"signature"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
}

var (
	suppression = regexp.MustCompile(`(?m)^[/* \t]*((?i:nolint)\b|lint:(file-)?ignore\b|exhaustive:ignore|` +
		`revive:disable|gosec:disable|spec:deviates\b|#nosec\b)`)
	unfinished = regexp.MustCompile(`\b(TODO|FIXME)\b|(?i)^.(todo|stub).$|\b(not (yet )?|un)implemented\b|implement me`)
)

func surveyOf(in input) survey {
	x := &extraction{source: parse(in), inTest: strings.HasSuffix(in.File, "_test.go"), facts: []fact{}}
	result := survey{File: in.File, Package: x.tree.Name.Name, Functions: []function{}}
	x.guard(func() {
		result.Generated = ast.IsGenerated(x.tree)
		for _, group := range x.tree.Comments {
			for _, comment := range group.List {
				if suppression.MatchString(comment.Text) {
					x.waiver("suppression", oneLine(comment.Text), comment)
				}
			}
		}
		walk(x.tree, func(node ast.Node, ancestors []ast.Node) {
			if decl, ok := node.(*ast.FuncDecl); ok && decl.Body != nil {
				result.Functions = append(result.Functions, x.function(decl))
			}
			x.shortcuts(node, ancestors)
		})
	})
	result.Waivers = x.facts
	return result
}

func (s *source) function(decl *ast.FuncDecl) function {
	start, body := s.lines.Offset(decl.Pos()), s.lines.Offset(decl.Body.Pos())
	return function{
		Name:      s.within(decl.Pos()),
		Doc:       decl.Doc.Text(),
		Signature: strings.TrimSpace(s.text[start:body]),
		Body:      s.text[body:s.lines.Offset(decl.End())],
		Line:      s.line(decl.Pos()),
	}
}

func (x *extraction) waiver(kind, detail string, node ast.Node) {
	x.site(fact{Fact: "waiver", Kind: kind, Detail: detail}, node.Pos())
}

// shortcuts adds the skip or the stub that a node is.
func (x *extraction) shortcuts(node ast.Node, ancestors []ast.Node) {
	if x.inTest && x.isSkip(node, ancestors) {
		x.waiver("skip", x.spelling(node), node)
	}
	switch node := node.(type) {
	case *ast.FuncDecl:
		if x.inTest && node.Recv == nil && strings.HasPrefix(node.Name.Name, "Test") &&
			node.Body != nil && len(node.Body.List) == 0 {
			x.waiver("stub", "an empty "+node.Name.Name, node)
		}
	case *ast.CallExpr:
		// A test's doubles panic in the methods that it does not need.
		if !x.inTest && lastName(node.Fun) == "panic" && slices.ContainsFunc(node.Args, saysUnfinished) {
			x.waiver("stub", x.spelling(node), node)
		}
	case *ast.ReturnStmt:
		// Under a condition, such an error refuses one case. Alone, it stands for the whole function.
		if body, ok := ancestors[len(ancestors)-2].(*ast.FuncDecl); ok && !x.inTest && len(body.Body.List) == 1 {
			for _, result := range node.Results {
				call, ok := result.(*ast.CallExpr)
				if ok && slices.Contains([]string{"New", "Errorf"}, lastName(call.Fun)) && saysUnfinished(call) {
					x.waiver("stub", x.spelling(node), node)
				}
			}
		}
	}
}

func saysUnfinished(expr ast.Expr) bool {
	return contains(expr, func(node ast.Node) bool {
		literal, ok := node.(*ast.BasicLit)
		return ok && unfinished.MatchString(literal.Value)
	})
}
