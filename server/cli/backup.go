package cli

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

type backupCommand struct {
	storeFlags
	File    string `arg:"" help:"The file to write, or - for stdout."`
	Replace bool   `help:"Overwrite the file if it is an earlier backup."`
}

func (c *backupCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	var contents store.Contents
	err := c.write(t, func(to io.Writer) (err error) {
		contents, err = store.Backup(ctx, c.location(data), to)
		return err
	})
	if err == nil {
		say(t.err, "Backed up %s of %s.", tools.Counted(int(contents.Rows), "row"), contents.Database)
		say(t.err, "Restoring takes the secret key, which is not in the backup. Keep a copy of it elsewhere.")
	}
	return err
}

// write gives the file its name only once it is whole.
func (c *backupCommand) write(t terminal, fill func(io.Writer) error) error {
	if c.File == "-" && isTerminal(t.out) {
		return errors.New("a backup is not text; name a file, or redirect stdout")
	} else if c.File == "-" {
		return fill(t.out)
	}
	if found, err := os.Lstat(c.File); err == nil && !found.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one, or - for stdout", c.File)
	} else if err == nil && !c.Replace {
		return fmt.Errorf("%s exists; choose another name, or add --replace", c.File)
	} else if err == nil && found.Size() > 0 && !isGzipped(c.File) {
		return fmt.Errorf("%s is not a backup, so it is not replaced; choose another name", c.File) // It may be the database or its key.
	}
	file, err := renameio.NewPendingFile(c.File, renameio.WithTempDir(filepath.Dir(c.File)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // It does nothing after the file has its name.
	if err := fill(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func isGzipped(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = gzip.NewReader(file)
	return err == nil
}

type restoreCommand struct {
	storeFlags
	File    string `arg:"" help:"The backup, or - for stdin."`
	Replace bool   `help:"Discard all that the database holds."`
}

func (c *restoreCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	from := t.in
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	contents, err := store.Restore(ctx, c.location(data), from, c.Replace)
	if err == nil {
		say(t.out, "Restored %s as of %s to %s.", tools.Counted(int(contents.Rows), "row"), localTime(contents.TakenAt), contents.Database)
	}
	return offerReplacing(err)
}

func offerReplacing(err error) error {
	if errors.Is(err, store.ErrHasData) {
		return fmt.Errorf("%w; choose an empty database, or add --replace to discard that data", err)
	}
	return err
}

type moveCommand struct {
	storeFlags
	To      string `env:"TOOLYARD_NEW_DATABASE" required:"" placeholder:"URL" help:"The database to fill: a postgres:// URL or a SQLite file."`
	Replace bool   `help:"Discard all that the new database holds."`
}

func (c *moveCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	if c.To == "" {
		return errors.New("--to is empty")
	}
	from := c.location(data)
	contents, err := store.Move(ctx, from, c.To, c.Replace)
	if err != nil {
		return offerReplacing(err)
	}
	say(t.out, "Copied %s to %s. The old database is unchanged.", tools.Counted(int(contents.Rows), "row"), contents.Database)
	if from.SecretKey == "" {
		say(t.out, "Serve with TOOLYARD_DATABASE set to the new one, and TOOLYARD_SECRET_KEY to the contents of %s.", from.KeyFile())
	} else {
		say(t.out, "Serve with TOOLYARD_DATABASE set to the new one, and the same TOOLYARD_SECRET_KEY.")
	}
	return nil
}

type rotateKeyCommand struct{ storeFlags }

func (c *rotateKeyCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	done, err := store.RotateKey(ctx, c.location(data), os.Getenv("TOOLYARD_NEW_SECRET_KEY"))
	if err != nil {
		return err
	}
	say(t.out, "Sealed %s with the new key.", tools.Counted(done.Values, "value"))
	if done.KeyFile == "" {
		say(t.out, "Set TOOLYARD_SECRET_KEY to it for every server. Earlier backups need the old key.")
	} else {
		say(t.out, "It is in %s. Earlier backups need the old key, which is in %s.", done.KeyFile, done.RetiredFile)
	}
	say(t.out, "MCP sessions, sign-ins in progress, approvals and standing permissions to skip them have ended.")
	return nil
}
