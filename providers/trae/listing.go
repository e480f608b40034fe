package trae

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// functionList is what Trae said of one function: its rows, or a code in their place.
type functionList struct {
	function string
	rows     []jsonx.Value
	code     string
}

// catalogObject is a reply of either endpoint, its "data", or one function's item in a batch.
type catalogObject struct {
	Function  string      `json:"function"`
	ErrorCode jsonx.Value `json:"error_code"`
	Rows      jsonx.Value `json:"config_info_list"`
	Lists     jsonx.Value `json:"function_configs"`
	Data      jsonx.Value `json:"data"`
}

// readObject notes the fields that it does not know under the name where.
func (c *client) readObject(where string, data jsonx.Value) (object catalogObject) {
	traeaccount.Decode(data, &object)
	c.shape.Unknown(where, data, "function", "error_code", "error_message", "config_info_list", "function_configs", "data", "code", "message", "msg")
	return object
}

// readContent returns the root of a reply and its "data", since either may hold the content.
func (c *client) readContent(reply jsonx.Value) []catalogObject {
	root := c.readObject("catalog", reply)
	if root.Data.Kind() != '{' && jsonx.Present(root.Data) != nil {
		c.shape.Field("catalog", "data", root.Data)
	}
	return []catalogObject{root, c.readObject("data", root.Data)}
}

// items returns the elements of an array, and notes a value of any other type.
func (c *client) items(name string, value jsonx.Value) []jsonx.Value {
	if value.Kind() != '[' && jsonx.Present(value) != nil {
		c.shape.Field("catalog", name, value)
	}
	return fields[[]jsonx.Value](value)
}

func (c *client) listOf(function string, object catalogObject) functionList {
	return functionList{function: function, rows: c.items("config_info_list", object.Rows), code: jsonx.Text(object.ErrorCode)}
}

func (c *client) readBatch(reply jsonx.Value) (lists []functionList) {
	for _, content := range c.readContent(reply) {
		for _, item := range c.items("function_configs", content.Lists) {
			object := c.readObject("function", item)
			lists = append(lists, c.listOf(object.Function, object))
		}
	}
	return lists
}

func (c *client) readSingle(function string, reply jsonx.Value) (lists []functionList) {
	for _, content := range c.readContent(reply) {
		lists = append(lists, c.listOf(function, content))
	}
	return lists
}

// listing is what one round of catalog requests gave.
type listing struct {
	models   []metadata
	received int
	dropped  map[string]int // by reason
	codes    []string
}

func (c *client) newListing(lists []functionList) listing {
	found := listing{dropped: map[string]int{}}
	callable := map[string][]entry{}
	for _, list := range lists {
		if isFailureCode(list.code) {
			c.shape.Code(list.code)
			found.codes = append(found.codes, list.code)
		}
		found.received += len(list.rows)
		for _, raw := range list.rows {
			var row entry
			traeaccount.Decode(raw, &row)
			reason := row.dropReason(list.function)
			if reason == "" {
				callable[list.function] = append(callable[list.function], row)
				continue
			}
			found.dropped[reason]++
			if reason == droppedNameless {
				c.shape.Unknown("row", raw) // the name may be under another key
			}
		}
	}
	found.models = merge(c.realm, callable)
	return found
}

func (c *client) noteRows(found listing) {
	c.shape.Add("rows_received", found.received)
	c.shape.Add("rows_dropped", 0)
	for _, reason := range slices.Sorted(maps.Keys(found.dropped)) {
		c.shape.Add("rows_dropped", found.dropped[reason])
		c.shape.Add("dropped_"+reason, found.dropped[reason])
	}
}

// emptyCatalog is the error for a listing without a model. An old version code is the usual cause.
func (c *client) emptyCatalog(found listing) error {
	facts := []string{fmt.Sprintf("%d rows received", found.received)}
	for _, reason := range slices.Sorted(maps.Keys(found.dropped)) {
		facts = append(facts, fmt.Sprintf("%d dropped as %s", found.dropped[reason], reason))
	}
	for _, code := range shownCodes(found.codes) {
		fact := "error code " + code
		if v, known := c.verdictOf(code); known {
			fact += ": " + v.meaning
		}
		facts = append(facts, fact)
	}
	if unknown := c.shape.Fields(); unknown != "none" {
		facts = append(facts, "fields not understood: "+unknown)
	}
	return &providers.Error{
		Kind:    providers.KindServer,
		Code:    "trae_model_catalog_empty",
		Message: fmt.Sprintf("%s lists no models for version code %s (%s)", c.Name, c.access.Product.VersionCode, strings.Join(facts, "; ")),
		Hint:    "if the app offers models, " + c.versionHint() + "; else try again later",
	}
}

// shownCodes keeps a few distinct short numbers, since the message is logged.
func shownCodes(codes []string) (shown []string) {
	const most = 8
	number := regexp.MustCompile(`^-?[0-9]{1,10}$`)
	for _, code := range codes {
		if len(shown) < most && number.MatchString(code) && !slices.Contains(shown, code) {
			shown = append(shown, code)
		}
	}
	return shown
}
