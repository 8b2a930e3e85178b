package main

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

const recordVersion = 1

// A record is what extract says of one file.
type record struct {
	Protocol int       `json:"protocol"`
	File     string    `json:"file"`
	Package  string    `json:"package"`
	InTest   bool      `json:"in_test"`
	Degraded bool      `json:"degraded"`
	Problems []problem `json:"problems,omitempty"`
	Facts    []fact    `json:"facts"`
	Markers  []marker  `json:"markers"`
}

// A fact is tagged by Fact, which decides which of the other fields it has.
type fact struct {
	Fact          string   `json:"fact"`
	Kind          string   `json:"kind,omitempty"`
	Symbol        string   `json:"symbol,omitempty"`
	Receiver      string   `json:"receiver,omitempty"`
	ToPath        string   `json:"to_path,omitempty"`
	Seam          string   `json:"seam,omitempty"`
	Impl          string   `json:"impl,omitempty"`
	Marker        string   `json:"marker,omitempty"`
	Lines         *int     `json:"lines,omitempty"`
	Line          int      `json:"line,omitempty"`
	IsExported    *bool    `json:"is_exported,omitempty"`
	HasDocExample *bool    `json:"has_doc_example,omitempty"`
	HasMarker     bool     `json:"has_marker,omitempty"`
	Attrs         []string `json:"attrs,omitempty"`
	Underlying    string   `json:"underlying,omitempty"`
	Detail        string   `json:"detail,omitempty"`
	Within        string   `json:"within,omitempty"`
	Evidence      string   `json:"evidence,omitempty"`
	Reason        string   `json:"reason,omitempty"`
}

type extraction struct {
	*source
	directives
	inTest bool
	facts  []fact
}

func extract(in input, invariantMarkers []string) record {
	x := &extraction{source: parse(in), inTest: strings.HasSuffix(in.File, "_test.go")}
	lines := x.lineCount()
	x.facts = []fact{{Fact: "file_metrics", Lines: &lines}}
	x.guard(func() {
		x.directives = readDirectives(x.source)
		x.eachDeclaration(x.topLevelFunction, x.topLevelGroup)
		x.seamErrors()
		x.comments(invariantMarkers)
		walk(x.tree, func(node ast.Node, ancestors []ast.Node) {
			x.hazards(node, ancestors)
			if x.inTest {
				x.testHazards(node, ancestors)
			}
		})
	})
	slices.SortStableFunc(x.facts, func(a, b fact) int { return a.Line - b.Line })
	return record{
		Protocol: recordVersion,
		File:     in.File,
		Package:  x.tree.Name.Name,
		InTest:   x.inTest,
		Degraded: len(x.problems) > 0,
		Problems: x.problems,
		Facts:    x.facts,
		Markers:  append([]marker{}, x.markers...),
	}
}

// site adds a fact about one place in the code, with what identifies that place if lines move.
func (x *extraction) site(f fact, pos token.Pos) {
	f.Line, f.Within, f.Evidence = x.line(pos), x.within(pos), x.evidence(pos)
	x.facts = append(x.facts, f)
}

func (x *extraction) unsafe(kind, detail string, pos token.Pos) {
	x.site(fact{Fact: "go_unsafe", Kind: kind, Detail: detail, Reason: x.deviationAt(pos)}, pos)
}

// within names the top-level declaration around pos: F, T or T.Method.
func (s *source) within(pos token.Pos) string {
	index, found := slices.BinarySearchFunc(s.tree.Decls, pos, func(decl ast.Decl, pos token.Pos) int {
		if encloses(decl, pos) {
			return 0
		}
		return int(decl.Pos() - pos)
	})
	if !found {
		return ""
	}
	switch decl := s.tree.Decls[index].(type) {
	case *ast.FuncDecl:
		return strings.TrimPrefix(receiverName(decl)+"."+decl.Name.Name, ".")
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if encloses(spec, pos) {
				return firstName(spec)
			}
		}
	}
	return ""
}

func firstName(spec ast.Spec) string {
	if names := declaredBySpec(spec); len(names) > 0 {
		return names[0].name.Name
	}
	return ""
}
