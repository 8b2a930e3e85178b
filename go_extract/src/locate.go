package main

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// A place says what the names mean where a completion would go.
type place struct {
	// Qualifier is the x of x.Sel, or "?" after the dot of any other expression.
	Qualifier string `json:"qualifier,omitempty"`
	// Unbound is true if the qualifier is neither a local nor an import.
	Unbound bool `json:"unbound,omitempty"`
	// Imports maps the import names that no local shadows here to their paths.
	Imports map[string]string `json:"imports,omitempty"`
	// Ambient maps what could be written here to the ambient member that it would mean.
	Ambient map[string]string `json:"ambient"`
	// Variables are the locals in scope whose declaration spells their type, innermost first.
	Variables []variable `json:"variables"`
	// Deviation is the reason of a deviation that covers the place.
	Deviation string `json:"deviation,omitempty"`
}

type variable struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func locate(in input, line, character int) place {
	in.Text = strings.TrimPrefix(in.Text, "\ufeff")
	offset := offsetOf(in.Text, line, character)
	p := place{Qualifier: qualifierAt(in.Text[:offset]), Ambient: map[string]string{}, Variables: []variable{}}
	if strings.HasSuffix(in.Text[:offset], ".") {
		// Without a name after the dot, the parser would take one from the next line.
		in.Text = in.Text[:offset] + "_" + in.Text[offset:]
	}
	s := parse(in)
	s.guard(func() {
		pos := s.lines.Pos(offset)
		declared := map[string]bool{}
		for _, local := range slices.Backward(localsAt(s.around(pos), pos)) {
			if name := local.name.Name; !declared[name] && name != "_" && local.typ != nil {
				p.Variables = append(p.Variables, variable{name, s.render(local.typ)})
			}
			declared[local.name.Name] = true
		}
		p.Imports = maps.Clone(s.imports)
		maps.DeleteFunc(p.Imports, func(name, _ string) bool { return declared[name] })
		p.Unbound = token.IsIdentifier(p.Qualifier) && !declared[p.Qualifier] && p.Imports[p.Qualifier] == ""
		p.findAmbient(s.dotted, declared)
		found := readDirectives(s)
		p.Deviation = found.deviationAt(pos)
	})
	return p
}

func (p *place) findAmbient(dotted []string, declared map[string]bool) {
	offer := func(prefix, path string) {
		for _, name := range ambient[path] {
			p.Ambient[prefix+name] = path + "." + name
		}
	}
	switch {
	case p.Qualifier == "":
		for name, path := range p.Imports {
			offer(name+".", path)
		}
		for _, path := range dotted {
			offer("", path)
		}
		maps.DeleteFunc(p.Ambient, func(name, _ string) bool { return declared[name] })
	case p.Unbound: // completing it would add the import
		for _, path := range slices.Sorted(maps.Keys(ambient)) {
			if usualName(path) == p.Qualifier {
				offer("", path)
			}
		}
	default:
		offer("", p.Imports[p.Qualifier])
	}
}

// around lists the nodes that hold pos, outermost first. A case holds the gap before the next.
func (s *source) around(pos token.Pos) []ast.Node {
	nodes := []ast.Node{s.tree}
	for _, decl := range s.tree.Decls {
		ast.Inspect(decl, func(node ast.Node) bool {
			if node == nil || pos < node.Pos() || node.End() < pos {
				return false
			}
			nodes = append(nodes, node)
			if block, ok := node.(*ast.BlockStmt); ok {
				if clause := clauseBefore(block, pos); clause != nil {
					nodes = append(nodes, clause)
				}
			}
			return true
		})
	}
	return nodes
}

func clauseBefore(block *ast.BlockStmt, pos token.Pos) ast.Node {
	for _, statement := range slices.Backward(block.List) {
		if statement.Pos() > pos {
			continue
		}
		switch statement.(type) {
		case *ast.CaseClause, *ast.CommClause:
			if statement.End() < pos {
				return statement
			}
		}
		break
	}
	return nil
}

// offsetOf converts a line from 1 and a count of Unicode scalars, clamped to the line's end.
func offsetOf(text string, line, character int) int {
	offset := 0
	for current := range strings.Lines(text) {
		if line--; line > 0 {
			offset += len(current)
			continue
		}
		current = strings.TrimRight(current, "\r\n")
		for index := range current {
			if character--; character < 0 {
				return offset + index
			}
		}
		return offset + len(current)
	}
	return offset
}

func qualifierAt(before string) string {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(before)), []byte(before), nil, 0)
	type lexeme struct {
		kind token.Token
		text string
	}
	var last [4]lexeme // newest first
	for {
		_, kind, text := tokens.Scan()
		if kind == token.EOF {
			break
		}
		if kind != token.SEMICOLON || text != "\n" {
			last = [4]lexeme{{kind, text}, last[0], last[1], last[2]}
		}
	}
	tail := last[:]
	if tail[0].kind == token.IDENT && strings.HasSuffix(before, tail[0].text) {
		tail = tail[1:]
	}
	switch {
	case tail[0].kind != token.PERIOD:
		return ""
	case tail[1].kind == token.IDENT && tail[2].kind != token.PERIOD:
		return tail[1].text
	}
	return "?"
}
