package document

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
)

const (
	maxFiles = 5000
	maxHops  = 50
)

// file is one of the documents that make up a description.
type file struct {
	// location is a URL, or a path from the first document's folder.
	location string
	root     *tree.Node
	err      error
	targets  map[string]*tree.Node
	// named holds schemas by their $id, and by # and their $anchor. It is built on first need.
	named map[string]*tree.Node
}

// references follows $ref, within a document and to others.
type references struct {
	load  func(location string) ([]byte, error)
	first *file
	files map[string]*file
	// homes holds the file of each node with a $ref that is not in the first.
	homes map[*tree.Node]*file
	// room is how many more bytes may be loaded, and hops how deep the references being followed are.
	room, hops int
}

func newReferences(ctx context.Context, root *tree.Node, source Source) *references {
	r := &references{
		first: &file{root: root, targets: map[string]*tree.Node{}}, homes: map[*tree.Node]*file{}, room: MaxSize - len(source.Text),
		load: func(string) ([]byte, error) {
			return nil, errors.New("other documents are read only for one that came from a URL or the command line")
		},
	}
	if source.URL != nil {
		r.first.location = source.URL.String()
	}
	if source.Load != nil {
		r.load = func(location string) ([]byte, error) { return source.Load(ctx, location) }
	}
	r.files = map[string]*file{r.first.location: r.first}
	return r
}

// follow returns what a node stands for, through any chain of references. The node itself stands for itself.
func (r *references) follow(node *tree.Node) (*tree.Node, error) {
	for hops := 0; node.Get("$ref").Kind() == '"'; hops++ {
		if hops == maxHops {
			return nil, fmt.Errorf("the reference %.200q leads in a circle", node.Get("$ref").Text())
		}
		var err error
		if node, err = r.step(node); err != nil {
			return nil, err
		}
	}
	return node, nil
}

// step follows the $ref of one node.
func (r *references) step(node *tree.Node) (*tree.Node, error) {
	home, reference := r.homes[node], node.Get("$ref").Text()
	if home == nil {
		home = r.first
	}
	target, known := home.targets[reference]
	other, fragment, _ := strings.Cut(reference, "#")
	in := home
	if target == nil && other != "" {
		if identified := home.find(other); identified != nil {
			in = &file{root: identified}
		} else if in = r.open(locate(home.location, other)); in.err != nil {
			return nil, fmt.Errorf("the reference %.200q cannot be followed: %w", reference, in.err)
		}
	}
	if !known && r.hops < maxHops {
		home.targets[reference] = nil // A pointer that passes through itself finds nothing.
		r.hops++
		target = r.within(in, fragment)
		r.hops--
		home.targets[reference] = target
	}
	if target == nil {
		return nil, fmt.Errorf("the reference %.200q leads nowhere", reference)
	}
	return target, nil
}

func (r *references) within(in *file, fragment string) *tree.Node {
	if fragment != "" && fragment[0] != '/' {
		return in.find("#" + fragment)
	}
	return in.root.Find(fragment, func(node *tree.Node) *tree.Node {
		target, _ := r.follow(node)
		return target
	})
}

func (f *file) find(name string) *tree.Node {
	if f.named == nil {
		f.named = map[string]*tree.Node{}
		f.root.Walk(func(node *tree.Node) {
			if id := node.Get("$id"); id.Kind() == '"' {
				f.named[id.Text()] = node
			}
			if anchor := node.Get("$anchor"); anchor.Kind() == '"' {
				f.named["#"+anchor.Text()] = node
			}
		})
	}
	return f.named[name]
}

// locate returns the location of another document, as seen from one.
func locate(from, reference string) string {
	target, err := url.Parse(reference)
	if err != nil || target.IsAbs() {
		return reference
	}
	if base, err := url.Parse(from); err == nil && base.IsAbs() {
		return base.ResolveReference(target).String()
	}
	if path.IsAbs(target.Path) {
		return target.Path
	}
	return path.Join(path.Dir(from), target.Path)
}

func (r *references) open(location string) *file {
	if known := r.files[location]; known != nil {
		return known
	}
	opened := &file{location: location, targets: map[string]*tree.Node{}}
	if len(r.files) > maxFiles || r.room < 0 {
		opened.err = fmt.Errorf("the description is past the limit of %d files or %d MiB", maxFiles, MaxSize>>20)
		return opened
	}
	r.files[location] = opened
	var text []byte
	if text, opened.err = r.load(location); opened.err == nil {
		opened.root, opened.err = read(text)
	}
	if opened.err == nil {
		r.room -= max(len(text), len(opened.root.Raw))
		eachReference(opened.root, func(node *tree.Node) { r.homes[node] = opened })
	}
	return opened
}

func eachReference(root *tree.Node, visit func(node *tree.Node)) {
	root.Walk(func(node *tree.Node) {
		if node.Get("$ref").Kind() == '"' {
			visit(node)
		}
	})
}

// Files returns the text of the files that a document refers to, directly or not, by their paths from its
// folder. Read gets such a path, which may begin with "../". A file that it refuses is left out, and Parse
// will report the references to it.
func Files(text []byte, readFile func(name string) ([]byte, error)) (map[string]string, error) {
	root, err := read(text)
	if err != nil {
		return nil, err
	}
	files, tried, room := map[string]string{}, map[string]bool{}, MaxSize-len(text)
	for queue := []file{{root: root}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		eachReference(from.root, func(node *tree.Node) {
			other, _, _ := strings.Cut(node.Get("$ref").Text(), "#")
			name := locate(from.location, other)
			if other == "" || tried[name] || path.IsAbs(name) || strings.Contains(name, ":") || room < 0 || len(files) > maxFiles {
				return
			}
			tried[name] = true
			data, err := readFile(name)
			if err != nil {
				return
			}
			room -= len(data)
			files[name], _ = Decode(data) // Parse names what is wrong with it.
			if next, err := read(data); err == nil {
				queue = append(queue, file{location: name, root: next})
			}
		})
	}
	if room < 0 || len(files) > maxFiles {
		return nil, fmt.Errorf("the document and its files are past the limit of %d files or %d MiB", maxFiles, MaxSize>>20)
	}
	return files, nil
}
