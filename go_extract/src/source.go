package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxEvidenceRunes = 160

// A problem says why a result is partial.
type problem struct {
	Kind    string `json:"kind"` // syntax, directive or internal
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// A source is one parsed file. Its tree is partial if the text has syntax errors.
type source struct {
	text     string
	tree     *ast.File
	lines    *token.File
	imports  map[string]string // local name to import path
	dotted   []string          // paths imported with "."
	problems []problem
	// firstError is the byte offset of the first syntax error.
	firstError int
	// hasUnfinishedCall is set if a go or defer statement is among several syntax errors.
	hasUnfinishedCall bool
	// continuations are the offsets of the bytes that start no character. scalars fills them in.
	continuations []int
}

func parse(in input) *source {
	s := &source{text: strings.TrimPrefix(in.Text, "\ufeff"), imports: map[string]string{}}
	files := token.NewFileSet()
	mode := parser.ParseComments | parser.SkipObjectResolution | parser.AllErrors
	tree, err := parser.ParseFile(files, in.File, s.text, mode)
	s.tree = tree
	files.Iterate(func(file *token.File) bool { s.lines = file; return false })
	var list scanner.ErrorList
	if errors.As(err, &list) {
		// The list is sorted by positions that //line directives move; offsets stay put.
		first := list[0]
		for _, other := range list {
			if other.Pos.Offset < first.Pos.Offset {
				first = other
			}
			if len(list) > 1 && strings.HasSuffix(other.Msg, "must be function call") {
				s.hasUnfinishedCall = true
			}
		}
		s.firstError = first.Pos.Offset
		s.report("syntax", s.line(s.lines.Pos(first.Pos.Offset)), first.Msg)
	}
	for _, spec := range tree.Imports {
		switch name, path := localName(spec), importPath(spec); name {
		case ".":
			s.dotted = append(s.dotted, path)
		case "_":
		default:
			s.imports[name] = path
		}
	}
	return s
}

func (s *source) report(kind string, line int, message string) {
	s.problems = append(s.problems, problem{kind, line, message})
}

// guard runs an analysis, and turns a panic in it into a problem of this file alone.
func (s *source) guard(analysis func()) {
	defer func() {
		if cause := recover(); cause != nil {
			s.report("internal", 1, fmt.Sprint("the extractor failed: ", cause))
		}
	}()
	analysis()
}

// line ignores //line directives, as gopls does.
func (s *source) line(pos token.Pos) int {
	return max(s.lines.PositionFor(pos, false).Line, 1)
}

func (s *source) lineCount() int {
	count := strings.Count(s.text, "\n")
	if s.text != "" && !strings.HasSuffix(s.text, "\n") {
		count++
	}
	return count
}

// scalars converts a byte offset to a count of Unicode scalars.
func (s *source) scalars(offset int) int {
	if s.continuations == nil {
		s.continuations = []int{}
		for index := range len(s.text) {
			if !utf8.RuneStart(s.text[index]) {
				s.continuations = append(s.continuations, index)
			}
		}
	}
	before, _ := slices.BinarySearch(s.continuations, offset)
	return offset - before
}

func (s *source) spanOf(start, end token.Pos) span {
	return span{s.scalars(s.lines.Offset(start)), s.scalars(s.lines.Offset(max(start, end)))}
}

func (s *source) between(start, end token.Pos) string {
	return s.text[s.lines.Offset(start):s.lines.Offset(max(start, end))]
}

// spelling is a node's source text on one line.
func (s *source) spelling(node ast.Node) string {
	return oneLine(s.between(node.Pos(), node.End()))
}

// evidence is the start of the source line that holds pos.
func (s *source) evidence(pos token.Pos) string {
	rest := s.text[s.lines.Offset(s.lines.LineStart(s.line(pos))):]
	line, _, _ := strings.Cut(rest[:min(len(rest), 16*maxEvidenceRunes)], "\n")
	runes := []rune(oneLine(line))
	return string(runes[:min(len(runes), maxEvidenceRunes)])
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(text), " ")
}

// eachDeclaration visits the top-level declarations in order.
func (s *source) eachDeclaration(function func(*ast.FuncDecl), group func(*ast.GenDecl)) {
	for _, decl := range s.tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			function(decl)
		case *ast.GenDecl:
			group(decl)
		}
	}
}

// walk visits each node with its ancestors, outermost first.
func walk(root ast.Node, visit func(node ast.Node, ancestors []ast.Node)) {
	var stack []ast.Node
	ast.Inspect(root, func(node ast.Node) bool {
		if node == nil {
			stack = stack[:len(stack)-1]
			return true
		}
		visit(node, stack)
		stack = append(stack, node)
		return true
	})
}

// contains reports whether root or a node below it passes the test.
func contains(root ast.Node, test func(ast.Node) bool) bool {
	for node := range ast.Preorder(root) {
		if test(node) {
			return true
		}
	}
	return false
}

func encloses(node ast.Node, pos token.Pos) bool {
	return node.Pos() <= pos && pos < node.End()
}
