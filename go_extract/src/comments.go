package main

import (
	"go/ast"
	"slices"
	"strings"
)

func defaultInvariantMarkers() []string {
	return []string{"INVARIANT:", "WARNING:", "PANICS:", "MUST:", "NEVER:"}
}

// comments adds the invariant comments and the lint suppressions that give no reason.
func (x *extraction) comments(invariantMarkers []string) {
	for _, group := range x.tree.Comments {
		for _, comment := range group.List {
			body := strings.TrimLeft(comment.Text, "/*! \t\r\n")
			for _, marker := range invariantMarkers {
				if strings.HasPrefix(body, marker) {
					x.site(fact{Fact: "invariant_comment", Marker: marker}, comment.Pos())
					break
				}
			}
			if directive := reasonlessSuppression(comment.Text, group); directive != "" {
				x.unsafe("reasonless_suppression", directive, comment.Pos())
			}
		}
	}
}

func reasonlessSuppression(comment string, group *ast.CommentGroup) string {
	word, rest := cutWord(comment)
	switch {
	case word == "//lint:ignore" && len(strings.Fields(rest)) < 2,
		// Newer releases of exhaustive refuse any text after the directive.
		word == "//exhaustive:ignore" && rest == "" && !slices.ContainsFunc(group.List, givesReason),
		word == "//nolint":
		return word
	case strings.HasPrefix(word, "//nolint:"):
		if _, reason, _ := strings.Cut(comment[2:], "//"); strings.TrimSpace(reason) == "" {
			return "//nolint"
		}
	}
	return ""
}

func givesReason(comment *ast.Comment) bool {
	label, reason, _ := strings.Cut(strings.TrimLeft(comment.Text, "/ \t"), ":")
	return strings.EqualFold(label, "reason") && strings.TrimSpace(reason) != ""
}
