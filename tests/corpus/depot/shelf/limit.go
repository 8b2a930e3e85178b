package shelf

var limit = rating()

// Empty returns a shelf with nothing on it.
func Empty() Shelf {
	return Shelf{items: nil}
}
