package scan

// CompilePortable is Compile for a processor without vector instructions.
func CompilePortable(patterns []string) (*Set, error) { return compile(patterns, withinLine, 0) }
