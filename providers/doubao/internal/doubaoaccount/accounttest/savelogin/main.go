// Command savelogin makes the call with which `doubao login` ends, for a test that has no browser:
//
//	savelogin DATA_DIR COOKIE COMMON_QUERY USER_AGENT
package main

import (
	"log"
	"os"

	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

func main() {
	settings := doubaoaccount.Settings{Cookie: os.Args[2], CommonQuery: os.Args[3], UserAgent: os.Args[4]}
	account, err := doubaoaccount.New(settings, os.Args[1], nil)
	if err != nil {
		log.Fatal(err)
	}
	credential, err := account.Credential()
	if err != nil {
		log.Fatal(err)
	}
	if err := account.Save(credential); err != nil {
		log.Fatal(err)
	}
}
