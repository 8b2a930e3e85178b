package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A marker is one //spec:<tag> <uri> [r=<uint>] [reason="text"] directive.
type marker struct {
	Tag      string  `json:"tag"`
	URI      string  `json:"uri"`
	Revision *uint64 `json:"r"`
	Reason   *string `json:"reason"`
	Symbol   *string `json:"symbol"`
	Line     int     `json:"line"`
}

// An owner is the declaration that a doc comment belongs to.
type owner struct {
	node ast.Node
	name *ast.Ident // the first, for a group
}

type deviation struct {
	node   ast.Node
	reason string
}

// directives is what the //spec: comments of a file say.
type directives struct {
	markers    []marker
	deviations []deviation
	marked     map[ast.Node]bool
	cells      map[*ast.Ident]string
}

var markerOption = regexp.MustCompile(`^(?:r=([0-9]+)|reason="([^"]*)")(?:\s+|$)`)

func readDirectives(s *source) directives {
	d := directives{marked: map[ast.Node]bool{}, cells: map[*ast.Ident]string{}}
	owners := docOwners(s.tree)
	for _, group := range s.tree.Comments {
		for _, comment := range group.List {
			if text, ok := strings.CutPrefix(comment.Text, "//spec:"); ok {
				line := s.line(comment.Pos())
				if err := d.add(text, line, owners[group]); err != nil {
					s.report("directive", line, err.Error())
				}
			}
		}
	}
	return d
}

// add takes in one directive. What is well formed in a malformed one still counts.
func (d *directives) add(text string, line int, owner owner) error {
	tag, arguments := cutWord(text)
	switch tag {
	case "cell":
		if arguments == "" {
			return fmt.Errorf("//spec:cell has no arguments; write //spec:cell seam=Seam variant=name")
		}
		d.cells[owner.name] = arguments
		return nil
	case "implements", "verifies", "documents", "deviates", "informs", "scope":
	default:
		return nil
	}
	uri, options := cutWord(arguments)
	if uri == "" || strings.HasPrefix(uri, "r=") || strings.HasPrefix(uri, "reason=") {
		return fmt.Errorf("//spec:%s has no URI; write //spec:%[1]s spec://namespace/DOC#anchor", tag)
	}
	m := marker{Tag: tag, URI: uri, Line: line}
	err := m.readOptions(options)
	if owner.name != nil {
		m.Symbol = &owner.name.Name
		d.marked[owner.node] = true
		if tag == "deviates" && m.Reason != nil {
			d.deviations = append(d.deviations, deviation{owner.node, *m.Reason})
		}
	}
	d.markers = append(d.markers, m)
	return err
}

func (m *marker) readOptions(options string) error {
	for options != "" {
		match := markerOption.FindStringSubmatch(options)
		if match == nil {
			return fmt.Errorf(`//spec:%s cannot take %q; after the URI write r=<number> or reason="text"`, m.Tag, options)
		}
		if match[1] != "" {
			revision, err := strconv.ParseUint(match[1], 10, 32)
			if err != nil {
				return fmt.Errorf("r=%s is too large for a revision", match[1])
			}
			m.Revision = &revision
		} else if strings.TrimSpace(match[2]) != "" {
			m.Reason = &match[2]
		}
		options = options[len(match[0]):]
	}
	return nil
}

// deviationAt gives the reason of the innermost deviation that covers pos, if any.
func (d *directives) deviationAt(pos token.Pos) string {
	for _, candidate := range slices.Backward(d.deviations) {
		if encloses(candidate.node, pos) {
			return candidate.reason
		}
	}
	return ""
}

// docOwners maps doc comments to their declarations. Imports and the package clause own none.
func docOwners(tree *ast.File) map[*ast.CommentGroup]owner {
	owners := map[*ast.CommentGroup]owner{}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			owners[decl.Doc] = owner{decl, decl.Name}
		case *ast.GenDecl:
			for _, spec := range slices.Backward(decl.Specs) {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					owners[spec.Doc], owners[decl.Doc] = owner{spec, spec.Name}, owner{decl, spec.Name}
				case *ast.ValueSpec:
					owners[spec.Doc], owners[decl.Doc] = owner{spec, spec.Names[0]}, owner{decl, spec.Names[0]}
				}
			}
		}
	}
	return owners
}

func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}
