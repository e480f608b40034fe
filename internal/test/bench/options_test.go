package main

import (
	"strings"
	"testing"
)

func TestFlags(t *testing.T) {
	const peer = "-peer-url http://127.0.0.1:1 "
	for args, want := range map[string]string{
		"":                                 "",
		"-workloads small,trae -runs 1":    "",
		"-workloads tiny":                  `"tiny" is not one of bill,wait,small,`,
		"-protocols grpc":                  "chat,responses,messages",
		"-runs 0":                          "above zero",
		"small":                            "not a flag",
		peer + "-peer-cmd x -mock-port 2":  "",
		peer + "-peer-cmd x":               "needs -mock-port",
		peer + "-mock-port 2":              "either",
		peer + "-peer-cmd x -peer-pid 1":   "either",
		"-peer-pid 1":                      "must be http://127.0.0.1:PORT",
		"-peer-url http://gateway.test:80": "must be http://127.0.0.1:PORT",
	} {
		t.Run(args, func(t *testing.T) {
			_, err := parseOptions(strings.Fields(args))
			wantError(t, err, want)
		})
	}
}

func TestAWorkloadBringsItsBaselineOnce(t *testing.T) {
	for _, list := range []string{"trae", "trae-base,trae"} {
		chosen, err := choose(workloads(), list)
		if got := groups(chosen); err != nil || len(got) != 1 || names(got[0]) != "trae-base,trae" {
			t.Errorf("%s is run as %v, %v", list, got, err)
		}
	}
}
