package schemaform

import "flag"

// Property tests draw the same cases in every run, unless -rapid.seed asks for others.
var _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")
