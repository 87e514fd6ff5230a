package console

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// atDraftsReplica has the replica that holds a draft answer for its pages. The draft's id names that one.
func (c *Console) atDraftsReplica(routes ...route) []route {
	if c.Catalog.Replicas == nil {
		return routes
	}
	there := func(handle handler) handler {
		if handle == nil {
			return nil
		}
		return func(v *visit) error {
			if v.session == nil {
				return handle(v)
			} else if request := v.Request(); request.Method == http.MethodPost {
				request.Header.Set(echo.HeaderContentType, echo.MIMEApplicationForm) // These forms have no files.
			}
			if forwarded, err := c.Forward(v.Context, []byte(v.form.Encode()), v.Param("id")); forwarded {
				return err
			}
			return handle(v)
		}
	}
	for i, r := range routes {
		routes[i].get, routes[i].post = there(r.get), there(r.post)
	}
	return routes
}
