// This file keeps ./... from walking through node_modules.
module clients
