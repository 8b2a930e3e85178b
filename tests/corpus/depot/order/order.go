// Package order uses shelves through an interface.
package order

import (
	"example.com/depot/label"
	"example.com/depot/set"
	"example.com/depot/shelf"
)

// Store takes items.
type Store interface {
	Put(item shelf.Item) error
}

var _ Store = (*shelf.Shelf)(nil)

// Receive stores one item of each name.
func Receive(store Store, names []string) error {
	for name := range set.Of(names...) {
		if err := store.Put(shelf.Item{Name: name, Weight: 1}); err != nil {
			return err
		}
	}
	return nil
}

// Describe labels a shelf.
func Describe(s shelf.Shelf) string {
	return label.Line("100% checked", s.Load())
}
