package disk

func folder() string { return `C:\depot\` }
