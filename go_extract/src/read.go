package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"go/ast"
	"go/doc"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"
)

// A reading is all that the relay keeps of one file. Offsets count Unicode scalars from 0.
type reading struct {
	// Built says whether the target's build has the file. If not, Nearest is one that does.
	Built   bool    `json:"built,omitempty"`
	Nearest *target `json:"nearest,omitempty"`
	// Constraint joins what the name, the comments and the use of cgo ask for, as one expression.
	Constraint string `json:"constraint,omitempty"`
	// Error is the first reason for which go/parser or go/build refuses the file.
	Error *refusal `json:"error,omitempty"`

	Package string       `json:"package,omitempty"`
	Imports []importSpec `json:"imports,omitempty"`
	// ImportsKnown is false if the text breaks off before its imports have ended.
	ImportsKnown bool     `json:"imports_known,omitempty"`
	Embeds       []string `json:"embeds,omitempty"`
	// Cgo is a digest of all that cgo reads in the file.
	Cgo string `json:"cgo,omitempty"`
	// LineDirectives holds the offset of the word "line" in each //line directive.
	LineDirectives []int `json:"line_directives,omitempty"`

	// Shape is a digest of the file less its function bodies, comments and spacing.
	Shape string `json:"shape,omitempty"`
	// Words are all identifiers, and each x.Name whose Name is exported, between blanks.
	Words string `json:"words,omitempty"`
	// Shadows are the predeclared names that the file declares again at the top level.
	Shadows []string `json:"shadows,omitempty"`
	// Extends are the methods that a test file adds to types of other files: receiver and name.
	Extends [][2]string `json:"extends,omitempty"`
	Risks   []risk      `json:"risks,omitempty"`
	Details details     `json:"details"`
}

// details are the facts that few queries need.
type details struct {
	// Clause is the span of the package clause.
	Clause          span   `json:"clause"`
	ImportSpans     []span `json:"import_spans,omitempty"`
	ConstraintLines []int  `json:"constraint_lines,omitempty"`
	// WantedTags are those of the constraint that stand under no negation.
	WantedTags   []string   `json:"wanted_tags,omitempty"`
	Generated    string     `json:"generated,omitempty"` // the comment that says so
	Declarations []topLevel `json:"declarations,omitempty"`
	// Embedded are the types that a struct embeds or an alias stands for, in bodies too.
	Embedded   []string       `json:"embedded,omitempty"`
	Directives []goDirective  `json:"directives,omitempty"`
	Tests      []testFunction `json:"tests,omitempty"`
}

type span [2]int

type importSpec struct {
	Path  string `json:"path"`
	Alias string `json:"alias,omitempty"`
}

type refusal struct {
	Offset  int    `json:"offset"`
	Message string `json:"message"`
}

func read(in input, home target) reading {
	name := path.Base(in.File)
	var r reading
	var err error
	if r.Built, err = home.builds(name, in.Text); err != nil {
		r.Error = &refusal{0, strings.TrimPrefix(err.Error(), name+": ")}
	}
	headerEnd := len(in.Text)
	if path.Ext(name) == ".go" {
		s := parse(in)
		s.guard(func() { r.readSyntax(s, strings.HasSuffix(name, "_test.go")) })
		if r.Cgo != "" {
			r.Error = nil // what go/build says of cgo has no place; the go command gives it one
		}
		if len(s.problems) > 0 {
			r.Error = &refusal{s.scalars(s.firstError), s.problems[0].Message}
		}
		if s.tree.Package.IsValid() {
			headerEnd = s.lines.Offset(s.tree.Package)
		}
	}
	header := readHeader(name, in.Text, headerEnd)
	r.Embeds, r.Details.ConstraintLines = header.embeds, header.lines
	if header.constraint != nil {
		r.Constraint = header.constraint.String()
		_, r.Details.WantedTags = tagsOf(header.constraint)
		if !home.satisfies(r.Constraint) {
			r.Nearest = home.nearest(header.constraint)
		}
	}
	r.Shape = digest(r.Shape, r.Constraint)
	return r
}

func (r *reading) readSyntax(s *source, inTest bool) {
	if !s.tree.Package.IsValid() {
		return
	}
	r.Package = s.tree.Name.Name
	r.Details.Clause = s.spanOf(s.tree.Package, s.tree.Name.End())
	for _, spec := range s.tree.Imports {
		found := importSpec{Path: importPath(spec)}
		if spec.Name != nil {
			found.Alias = spec.Name.Name
		}
		r.Imports = append(r.Imports, found)
		r.Details.ImportSpans = append(r.Details.ImportSpans, s.spanOf(spec.Pos(), spec.End()))
	}
	r.ImportsKnown = len(s.problems) == 0 || s.firstError > s.endOfImports()
	r.readWords(s)
	r.Cgo = s.cgoInputs()
	r.LineDirectives = s.lineDirectives()
	r.Details.Generated = s.generatedComment()
	r.Details.Declarations = s.topLevels()
	r.Details.Directives = s.goDirectives()
	r.Risks = s.risks()
	if inTest {
		r.Details.Tests = s.testFunctions()
	}
	r.readAdditions(inTest)
	parts := []string{r.Package, fmt.Sprint(r.Imports)}
	for _, declared := range r.Details.Declarations {
		parts = append(parts, declared.Digest)
	}
	for _, directive := range r.Details.Directives {
		parts = append(parts, directive.Text)
	}
	r.Shape = digest(parts...)
}

// endOfImports is the offset of the first declaration that is no import.
func (s *source) endOfImports() int {
	for _, decl := range s.tree.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.IMPORT {
			continue
		}
		return s.lines.Offset(decl.Pos())
	}
	return len(s.text)
}

func (r *reading) readWords(s *source) {
	words, embedded := map[string]bool{}, map[string]bool{}
	for _, decl := range s.tree.Decls {
		for node := range ast.Preorder(decl) {
			switch node := node.(type) {
			case *ast.Ident:
				words[node.Name] = true
			case *ast.SelectorExpr:
				if name := qualified(node); name != "" {
					words[name] = true
				}
			case *ast.StructType:
				for _, name := range embeddedIn(node) {
					embedded[name] = true
				}
			case *ast.TypeSpec:
				if name := lastName(bareType(node.Type)); name != "" && node.Assign.IsValid() {
					embedded[name] = true
				}
			}
		}
	}
	r.Words = strings.Join(slices.Sorted(maps.Keys(words)), " ")
	r.Details.Embedded = slices.Sorted(maps.Keys(embedded))
}

// qualified is x.Name if the selector may name a member of an imported package, else empty.
func qualified(selector *ast.SelectorExpr) string {
	if x, ok := selector.X.(*ast.Ident); ok && selector.Sel.IsExported() {
		return x.Name + "." + selector.Sel.Name
	}
	return ""
}

func embeddedIn(layout *ast.StructType) []string {
	var names []string
	for _, field := range layout.Fields.List {
		if len(field.Names) == 0 {
			names = append(names, lastName(bareType(field.Type)))
		}
	}
	return names
}

// readAdditions finds what can give a new meaning to code of other files that was right without it.
func (r *reading) readAdditions(inTest bool) {
	ownTypes := map[string]bool{}
	for _, declared := range r.Details.Declarations {
		if declared.Kind == "type" && !declared.Alias {
			ownTypes[declared.Names[0]] = true
		}
	}
	for _, declared := range r.Details.Declarations {
		for _, name := range declared.Names {
			switch {
			case declared.Receiver == "" && doc.IsPredeclared(name):
				r.Shadows = append(r.Shadows, name)
			case inTest && declared.Receiver != "" && !ownTypes[declared.Receiver]:
				r.Extends = append(r.Extends, [2]string{declared.Receiver, name})
			}
		}
	}
}

// cgoInputs covers the preamble, each name from C and the way in which it is called.
func (s *source) cgoInputs() string {
	if s.imports["C"] != "C" {
		return ""
	}
	uses := map[string]bool{}
	walk(s.tree, func(node ast.Node, ancestors []ast.Node) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok || lastName(selector.X) != "C" {
			return
		}
		use := selector.Sel.Name
		if _, isCall := ancestors[len(ancestors)-1].(*ast.CallExpr); isCall {
			switch holder := ancestors[len(ancestors)-2].(type) { // a second result is errno
			case *ast.AssignStmt:
				use += fmt.Sprint(" ", len(holder.Lhs))
			case *ast.ValueSpec:
				use += fmt.Sprint(" ", len(holder.Names))
			}
			use += "()"
		}
		uses[use] = true
	})
	return digest(append(slices.Sorted(maps.Keys(uses)), s.text[:s.endOfImports()])...)
}

func (s *source) generatedComment() string {
	if !ast.IsGenerated(s.tree) {
		return ""
	}
	for line := range strings.Lines(s.text) {
		if strings.HasPrefix(line, "// Code generated ") {
			return strings.TrimSpace(line)
		}
	}
	return "// Code generated DO NOT EDIT."
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}
