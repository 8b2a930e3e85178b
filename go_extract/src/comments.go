package main

import "strings"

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
			if directive := reasonlessSuppression(comment.Text); directive != "" {
				x.unsafe("reasonless_suppression", directive, comment.Pos())
			}
		}
	}
}

func reasonlessSuppression(comment string) string {
	word, rest := cutWord(comment)
	switch {
	case word == "//lint:ignore" && len(strings.Fields(rest)) < 2,
		word == "//exhaustive:ignore" && rest == "",
		word == "//nolint":
		return word
	case strings.HasPrefix(word, "//nolint:"):
		if _, reason, _ := strings.Cut(comment[2:], "//"); strings.TrimSpace(reason) == "" {
			return "//nolint"
		}
	}
	return ""
}
