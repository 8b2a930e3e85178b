// Package set is generic.
package set

// Set holds each value once.
type Set[T comparable] map[T]struct{}

// Of makes a set.
func Of[T comparable](values ...T) Set[T] {
	result := Set[T]{}
	for _, value := range values {
		result[value] = struct{}{}
	}
	return result
}

// Number is what Largest can compare.
type Number interface{ ~int | ~float64 }

// Largest is the greater of two numbers.
func Largest[N Number](a, b N) N {
	return max(a, b)
}
