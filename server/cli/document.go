package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
)

// localDocument is an OpenAPI document from this machine, with the files that it refers to.
type localDocument struct {
	text string
	// files is never nil.
	files api.SpecFiles
	// refused names each file that the document refers to and that was left out, with the reason.
	refused []string
}

// uploadDocument returns a document of this machine as the gateway takes it, and says which files are left out.
func uploadDocument(t terminal, name string) (api.DocumentSource, error) {
	local, err := readLocalDocument(name)
	if err != nil {
		return api.DocumentSource{}, err
	}
	for _, refusal := range local.refused {
		say(t.err, "Not sent: %s", refusal)
	}
	text, err := encodeJSON(local.text)
	// Even an empty map lets the gateway follow the document's references to URLs.
	return api.DocumentSource{RawSpec: text, Files: &local.files}, err
}

// readLocalDocument follows a link to the document first, so that references start where it really is.
func readLocalDocument(name string) (localDocument, error) {
	fail := func(err error) (localDocument, error) {
		return localDocument{}, fmt.Errorf("cannot read %s: %w", name, withoutPath(err))
	}
	path, err := realPath(name)
	if err != nil {
		return fail(err)
	}
	reader := documentReader{folder: filepath.Dir(path), room: document.MaxSize}
	if reader.current, err = realPath("."); err != nil {
		reader.current = reader.folder
	}
	data, err := reader.read(path)
	if err != nil {
		return fail(err)
	}
	local := localDocument{files: api.SpecFiles{}}
	if local.text, err = document.Decode(data); err != nil {
		return fail(err)
	}
	files, err := document.Files([]byte(local.text), func(name string) ([]byte, error) {
		data, err := reader.readReference(name)
		// The gateway warns of a missing file; only this side knows why another was left out.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			local.refused = append(local.refused, fmt.Sprintf("%s: %v", name, withoutPath(err)))
		}
		return data, err
	})
	if err != nil {
		return fail(err)
	}
	maps.Copy(local.files, files)
	slices.Sort(local.refused)
	local.refused = slices.Compact(local.refused)
	return local, nil
}

// documentReader keeps a document, which anyone may have written, from having arbitrary files uploaded.
type documentReader struct {
	// folder and current are the real paths of the document's folder and of the current directory.
	folder, current string
	// room is how many more bytes may be read.
	room int64
}

// readReference takes a slash-separated path from the document's folder.
func (r *documentReader) readReference(name string) ([]byte, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(r.folder, filepath.FromSlash(name)))
	if err != nil {
		return nil, err
	}
	for _, root := range []string{r.folder, r.current} {
		inner, err := filepath.Rel(root, path)
		if err != nil || !filepath.IsLocal(inner) {
			continue
		}
		// Either root may be the home directory, whose hidden files hold keys.
		if inner != "." && strings.Contains("/"+filepath.ToSlash(inner), "/.") {
			return nil, errors.New("it is hidden, or in a hidden folder")
		}
		return r.read(path)
	}
	return nil, errors.New("it is outside the document's folder and the current directory")
}

// read looks before it opens, since opening a pipe would wait for a writer.
func (r *documentReader) read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > r.room:
		return nil, fmt.Errorf("a document and its files may hold at most %d MiB", document.MaxSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r.room -= info.Size()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

func realPath(name string) (string, error) {
	path, err := absolutePath(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// withoutPath is for messages that already name the file as the user or the document did.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
