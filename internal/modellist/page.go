package modellist

import (
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/xadapter/x-adapter/internal/catalog"
)

// pageOf applies Anthropic's limit, after_id and before_id. Without a limit, a page has every model.
// hasMore says that further models lie in the direction of paging.
func pageOf(routes []catalog.Route, idOf func(catalog.Route) string, query url.Values) (page []catalog.Route, hasMore bool, err error) {
	limit := len(routes)
	if text := query.Get("limit"); text != "" {
		limit, err = strconv.Atoi(text)
		if err != nil || limit < 1 {
			return nil, false, errors.New("limit must be a whole number above 0")
		}
	}
	indexOf := func(id string) int {
		return slices.IndexFunc(routes, func(route catalog.Route) bool { return idOf(route) == id })
	}
	if after := query.Get("after_id"); after != "" {
		index := indexOf(after)
		if index < 0 {
			return nil, false, errors.New("after_id names no model of the list")
		}
		routes = routes[index+1:]
	}
	if before := query.Get("before_id"); before != "" {
		index := indexOf(before)
		if index < 0 {
			return nil, false, errors.New("before_id names no model of the list")
		}
		return routes[max(index-limit, 0):index], index > limit, nil
	}
	return routes[:min(limit, len(routes))], len(routes) > limit, nil
}
