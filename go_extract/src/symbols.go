package main

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"strings"
)

const longestValue = 60

// A symbolTable lists what a file declares, members too, as its author spelled it. A file that
// does not parse gives what it can.
type symbolTable struct {
	Doc     string   `json:"doc,omitempty"`
	Symbols []symbol `json:"symbols"`
}

type symbol struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // func, method, field, type, var or const
	// Type is on one line: a signature, a type, or the start of a value.
	Type  string `json:"type"`
	Span  span   `json:"span"` // of a function, without its body
	Owner string `json:"owner,omitempty"`
	// Bases are the types whose members a type may have.
	Bases []string `json:"bases,omitempty"`
	Doc   string   `json:"doc,omitempty"`
}

type symbolReader struct {
	*source
	found []symbol
}

func symbolsOf(in input) symbolTable {
	r := &symbolReader{source: parse(in), found: []symbol{}}
	r.guard(func() { r.eachDeclaration(r.function, r.group) })
	return symbolTable{strings.TrimSpace(r.tree.Doc.Text()), r.found}
}

func (r *symbolReader) add(found symbol, start, end token.Pos, doc *ast.CommentGroup) {
	if found.Name != "_" && found.Name != "" {
		found.Span, found.Doc = r.spanOf(start, end), strings.TrimSpace(doc.Text())
		r.found = append(r.found, found)
	}
}

func (r *symbolReader) function(decl *ast.FuncDecl) {
	found := symbol{Name: decl.Name.Name, Kind: "func", Owner: receiverName(decl)}
	found.Type = "func" + r.inBrief(decl.Name.End(), decl.Type.End())
	if found.Owner != "" {
		found.Kind = "method"
	}
	r.add(found, decl.Pos(), decl.Type.End(), decl.Doc)
}

func (r *symbolReader) group(group *ast.GenDecl) {
	docOf := func(own *ast.CommentGroup) *ast.CommentGroup {
		if group.Lparen.IsValid() {
			return own
		}
		return group.Doc
	}
	var repeated string // a constant with no value has the type of the one before
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			r.typeSpec(spec, docOf(spec.Doc))
		case *ast.ValueSpec:
			typ := repeated
			if spec.Type != nil {
				typ = r.inBrief(spec.Type.Pos(), spec.Type.End())
				repeated = typ
			} else if len(spec.Values) > 0 {
				start := spec.Values[0].Pos()
				typ, repeated = shortened("= "+r.inBrief(start, min(spec.End(), start+8*longestValue))), ""
			}
			for _, name := range spec.Names {
				r.add(symbol{Name: name.Name, Kind: group.Tok.String(), Type: typ}, spec.Pos(), spec.End(), docOf(spec.Doc))
			}
		}
	}
}

func (r *symbolReader) typeSpec(spec *ast.TypeSpec, doc *ast.CommentGroup) {
	found := symbol{Name: spec.Name.Name, Kind: "type"}
	var members *ast.FieldList
	var isStruct bool
	switch typ := spec.Type.(type) {
	case *ast.StructType:
		members, isStruct = typ.Fields, true
	case *ast.InterfaceType:
		members = typ.Methods
	default:
		found.Type, found.Bases = r.inBrief(spec.Name.End(), spec.End()), r.named(typ)
		r.add(found, spec.Pos(), spec.End(), doc)
		return
	}
	found.Type = r.inBrief(spec.Name.End(), members.Opening)
	for _, member := range members.List {
		if len(member.Names) == 0 {
			found.Bases = append(found.Bases, r.named(member.Type)...)
		}
	}
	r.add(found, spec.Pos(), spec.End(), doc)
	for _, member := range members.List {
		each := symbol{Kind: "field", Owner: found.Name, Type: r.inBrief(member.Type.Pos(), member.Type.End())}
		if !isStruct {
			each.Kind, each.Type = "method", "func"+each.Type
		} else if len(member.Names) == 0 {
			each.Name = lastName(bareType(member.Type))
			r.add(each, member.Pos(), member.End(), member.Doc)
		}
		for _, name := range member.Names {
			each.Name = name.Name
			r.add(each, member.Pos(), member.End(), member.Doc)
		}
	}
}

// named gives T or pkg.T for a type that is written by its name, and else nothing.
func (r *symbolReader) named(typ ast.Expr) []string {
	if bare := bareType(typ); lastName(bare) != "" {
		return []string{strings.ReplaceAll(r.inBrief(bare.Pos(), bare.End()), " ", "")}
	}
	return nil
}

// inBrief is a stretch of the text on one line, without its comments.
func (s *source) inBrief(start, end token.Pos) string {
	text := []byte(s.between(start, end))
	for _, piece := range piecesOf(string(text)) {
		if piece.isComment {
			copy(text[piece.start:], strings.Repeat(" ", piece.end-piece.start))
		}
	}
	return strings.NewReplacer("( ", "(", ", )", ")").Replace(oneLine(string(text)))
}

func shortened(value string) string {
	if runes := []rune(value); len(runes) > longestValue {
		return string(runes[:longestValue]) + "..."
	}
	return value
}

// A piece is a comment, a string or a rune literal, between two byte offsets.
type piece struct {
	start, end int
	isComment  bool
}

func piecesOf(text string) []piece {
	var found []piece
	scan(text, scanner.ScanComments, func(offset int, kind token.Token, spelled string) bool {
		if kind == token.COMMENT || kind == token.STRING || kind == token.CHAR {
			found = append(found, piece{offset, offset + len(spelled), kind == token.COMMENT})
		}
		return true
	})
	return found
}

// A prose lists the parts of a file that are no code.
type prose struct {
	Comments []span `json:"comments"`
	Literals []span `json:"literals"` // strings and runes, with their quotes
}

func proseOf(in input) prose {
	s, found := &source{text: in.Text}, prose{[]span{}, []span{}}
	for _, piece := range piecesOf(in.Text) {
		at := span{s.scalars(piece.start), s.scalars(piece.end)}
		if piece.isComment {
			found.Comments = append(found.Comments, at)
		} else {
			found.Literals = append(found.Literals, at)
		}
	}
	return found
}
