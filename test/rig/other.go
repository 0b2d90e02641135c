package rig

// foreign is true if the binary under test was built elsewhere.
var foreign bool

// Use puts another build under test, in place of the one that [NewSite] would make.
// Call it from TestMain.
func Use(binary string) {
	Binary = binary
	foreign = true
	buildBinary = func() error { return nil }
}
