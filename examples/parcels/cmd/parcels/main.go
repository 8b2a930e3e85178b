// Command parcels books one parcel: parcels -tariff weight -grams 1500 P7
package main

import (
	"flag"
	"fmt"
	"log"

	"example.com/parcels/internal/registry"
	"example.com/parcels/internal/seams"
)

func main() {
	tariff := flag.String("tariff", "flat", "flat or weight")
	grams := flag.Int("grams", 1000, "the parcel's weight")
	flag.Parse()
	desk, err := registry.Open(*tariff)
	if err != nil {
		log.Fatal(err)
	}
	entry, err := desk.Book(flag.Arg(0), *grams, seams.Standard)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s costs %d cents\n", entry.ID, entry.Price)
}
