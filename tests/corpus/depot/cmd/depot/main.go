// Depot is the module's one program.
package main

import (
	"example.com/depot/disk"
	"example.com/depot/unit"
)

func main() {
	println(disk.Path("stock"), unit.Sum(unit.Kilo, 1))
}
