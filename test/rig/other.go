package rig

// Use puts another build under test, in place of the one that [NewSite] would make.
// Call it from TestMain, before [Main].
func Use(binary string) {
	Binary = binary
	buildBinary = func() error { return nil }
}
