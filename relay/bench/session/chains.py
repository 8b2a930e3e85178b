"""Ways in which Go lets an edit break code from afar.

Each is three pieces of code, for three files. The edit is of the first, and breaks only the last.
`#` stands for a number, and `$` for the package of the piece before.
"""

from typing import NamedTuple


class Chain(NamedTuple):
    declares: str
    passes_on: str
    uses: str
    old: str
    new: str
    # What the first piece imports, as `s#`.
    imports: str = ""
    is_dotted: bool = False


_METHODS = "type T# struct{}\n\ntype U# struct{}\n\nfunc (U#) M#() {}"
_HAS_METHOD = "var _ interface{ M#() } = $E#{}"

CHAINS = (
    Chain("func G#() {}", "var V# = $G#", "func _() { $V#() }", "G#()", "G#(int)"),
    Chain(
        "type t# struct{ A# int }\n\nfunc N#() t# { return t#{} }",
        "var V# = $N#()",
        "var _ int = $V#.A#",
        "A# int",
        "A# string",
    ),
    Chain(_METHODS, "type E# struct{ $U# }", _HAS_METHOD, "(U#) M", "(*U#) M"),
    Chain(
        _METHODS,
        "type E# struct {\n\t$T#\n\t$U#\n}",
        _HAS_METHOD,
        "func (U#)",
        "func (T#) M#() {}\n\nfunc (U#)",
    ),
    Chain(
        _METHODS.replace("T# struct{}", "T# struct{ U# }"),
        "type E# = $T#",
        _HAS_METHOD,
        "func (U#)",
        "func (T#) M#(int) {}\n\nfunc (U#)",
    ),
    Chain(
        "const (\n\tA# = iota\n\tB#\n)",
        "type R# [$B#]int",
        "var _ [1]int = $R#{}",
        "\tB#\n",
        "\tC#\n\tB#\n",
    ),
    Chain(
        "type T# struct{ A# int }",
        "func G#() $T# { return $T#{} }",
        "var _ = $G#() == $G#()",
        "A# int",
        "A# int; B []int",
    ),
    Chain(
        "type T# struct{}\n\nfunc (T#) m#() {}\n\ntype I# interface{ m#() }",
        "func P#($I#) $T# { return $T#{} }",
        "var _ = $P#($P#(nil))",
        "(T#) m#",
        "(T#) n#",
    ),
    Chain(
        "type C# interface{ ~int }",
        "func G#[X $C#](X) {}",
        "func _() { $G#(1) }",
        "C# interface{ ~int",
        "C# interface{ ~string",
    ),
    Chain(
        "var R# = s#.New",
        "var V# = $R#",
        "var _ = $V#()",
        's# "container/list"',
        's# "container/ring"',
        imports="container/list",
    ),
    Chain(
        "var S# = cap([]int{})",
        "var V# = $S#",
        "var _ int = $V#",
        "var S#",
        'func cap([]int) string { return "" }\n\nvar S#',
    ),
    # Here the second piece breaks.
    Chain(
        "func D#() {}",
        "var V# = $D#\n\nfunc X#() {}",
        "var _ = $V#",
        "func D#",
        "func X#() {}\n\nfunc D#",
        is_dotted=True,
    ),
)
# Declarations that break nothing.
ADDITIONS = ("func G#() {}", "type T# struct{}\n\nfunc (T#) M#() {}", "const K# = 1")
