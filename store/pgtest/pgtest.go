// Package pgtest gives tests databases in a throw-away PostgreSQL on loopback. A test binary starts its own on first
// use, which goes with its files when that process ends, however it ends.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// SecretKey is the key of the tests' databases.
const SecretKey = "7e577e577e577e577e577e577e577e577e577e577e577e577e577e577e577e57"

// Chosen reports whether the tests run on PostgreSQL, as they do with TOOLYARD_TEST_ENGINE=postgres.
func Chosen() bool {
	engine := os.Getenv("TOOLYARD_TEST_ENGINE")
	if engine != "" && engine != "sqlite" && engine != "postgres" {
		panic("TOOLYARD_TEST_ENGINE must be sqlite or postgres")
	}
	return engine == "postgres"
}

// Require skips a test unless the tests run on PostgreSQL.
func Require(t testing.TB) {
	t.Helper()
	if !Chosen() {
		t.Skip("it needs TOOLYARD_TEST_ENGINE=postgres")
	}
}

var running = sync.OnceValues(start)

// Empty returns the URL of a database with no tables, which lasts as long as the test.
func Empty(t testing.TB) string {
	t.Helper()
	return create(t, "template0")
}

var template struct {
	once sync.Once
	err  error
}

// Copy is Empty for a copy of a template. The first call fills the template, and must leave no connection to it.
func Copy(t testing.TB, fill func(url string) error) string {
	t.Helper()
	const name = "filled"
	template.once.Do(func() {
		c, err := running()
		if err == nil {
			err = c.exec("CREATE DATABASE " + name + " OWNER toolyard")
		}
		if err == nil {
			err = fill(c.url("toolyard", name))
		}
		template.err = err
	})
	if template.err != nil {
		t.Fatal(template.err)
	}
	return create(t, name)
}

func create(t testing.TB, template string) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	c, err := running()
	if err == nil {
		err = c.exec("CREATE DATABASE " + name + " OWNER toolyard TEMPLATE " + template)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.exec("DROP DATABASE " + name + " WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	return c.url("toolyard", name)
}

func (c *cluster) url(user, database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", user, c.password, c.port, database)
}

func (c *cluster) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, c.url("postgres", "postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
