// Package unit is at the bottom of the import graph.
package unit

// Grams is a weight.
type Grams int

// Kilo is a thousand grams.
const Kilo Grams = 1000

// Sum adds weights.
func Sum(weights ...Grams) Grams {
	var total Grams
	for _, weight := range weights {
		total += weight
	}
	return total
}
