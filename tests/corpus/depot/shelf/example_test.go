package shelf_test

import (
	"fmt"

	"example.com/depot/shelf"
)

func ExampleEmpty() {
	s := shelf.Empty()
	fmt.Println(s.Load())
	// Output: 0
}
