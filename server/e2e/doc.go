// Package e2e tests the built binary against other people's programs: the official conformance suite, the
// clients of the TypeScript and Go SDKs, and the reference servers from npm.
//
// The tests are behind the build tag e2e and need Node 22 or later. Run them with `task e2e`.
package e2e
