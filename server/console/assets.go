package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"sync"

	"github.com/labstack/echo/v4"
)

const assetsPath = "/assets/"

//go:embed assets
var assetFiles embed.FS

var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

// bundle is the stylesheets, scripts and pictures. They share one version, so that scripts can import each
// other by relative names.
type bundle struct {
	version string
	files   map[string][]byte
}

var assets = sync.OnceValue(func() bundle {
	files, hash := map[string][]byte{}, sha256.New()
	names, _ := fs.Glob(assetFiles, "assets/*") // Embedded files can be read.
	for _, name := range names {
		files[path.Base(name)], _ = assetFiles.ReadFile(name)
		hash.Write(files[path.Base(name)])
	}
	return bundle{hex.EncodeToString(hash.Sum(nil)[:6]), files}
})

// assetURL returns an address that may be cached for good, or nothing if there is no such file.
func assetURL(name string) string {
	if assets().files[name] == nil {
		return ""
	}
	return assetsPath + assets().version + "/" + name
}

func serveAsset(e echo.Context) error {
	name, header := e.Param("name"), e.Response().Header()
	if assetURL(name) == "" {
		return echo.ErrNotFound
	}
	// During an upgrade, one replica may be asked for another's version.
	if protect(header); e.Param("version") == assets().version {
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	return e.Blob(http.StatusOK, assetTypes[path.Ext(name)], assets().files[name])
}
