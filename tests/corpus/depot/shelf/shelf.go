// Package shelf holds items.
package shelf

import (
	"errors"
	"fmt"

	"example.com/depot/unit"
)

// ErrFull says that a shelf can take no more.
var ErrFull = errors.New("the shelf is full")

// Item is one thing on a shelf.
type Item struct {
	Name   string `json:"name"`
	Weight unit.Grams
}

// Shelf is a list of items.
type Shelf struct {
	items []Item
}

// Put adds an item.
func (s *Shelf) Put(item Item) error {
	if s.Load()+item.Weight > limit {
		return fmt.Errorf("put %s: %w", item.Name, ErrFull)
	}
	s.items = append(s.items, item)
	return nil
}

// Load is the weight on the shelf.
func (s *Shelf) Load() unit.Grams {
	var load unit.Grams
	for _, item := range s.items {
		load = unit.Sum(load, item.Weight)
	}
	return load
}

func rating() unit.Grams {
	return 20 * unit.Kilo
}
