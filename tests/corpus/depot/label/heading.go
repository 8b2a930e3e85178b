package label

type heading string
