package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// codeFinder follows text into the fields that hold an error's code: directly, through
// a constant, and through the parameters of any chain of helpers.
type codeFinder struct {
	files     *token.FileSet
	constants map[string]ast.Expr
	// parameters has the places in a function's arguments that become a code.
	parameters map[parameter]bool
	// codes gives a place in the source for each. A part that is joined in at run time reads *.
	codes map[string]string
}

type parameter struct {
	function string
	index    int
}

// scope is the functions around an expression, the innermost last.
type scope struct {
	dir       string
	functions []function
}

type function struct {
	name string
	typ  *ast.FuncType
}

// qualify needs no type checker: a name is told apart by its directory, unless it is exported.
func (s scope) qualify(name string) string {
	if ast.IsExported(name) {
		return name
	}
	return s.dir + "." + name
}

func findCodes(t *testing.T, tree fs.FS) map[string]string {
	t.Helper()
	f := codeFinder{token.NewFileSet(), map[string]ast.Expr{}, map[parameter]bool{}, map[string]string{}}
	sources := f.parse(t, tree)
	for known := -1; known != len(f.parameters)+len(f.constants); {
		known = len(f.parameters) + len(f.constants)
		for name, file := range sources {
			f.walk(scope{dir: path.Dir(name)}, file)
		}
	}
	return f.codes
}

func (f *codeFinder) parse(t *testing.T, tree fs.FS) map[string]*ast.File {
	t.Helper()
	sources := map[string]*ast.File{}
	notShipped := []string{"docs", "sim", "providertest", "testdata", "node_modules"}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains(notShipped, entry.Name())):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		if err == nil {
			sources[name], err = parser.ParseFile(f.files, name, text, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

func (f *codeFinder) walk(s scope, root ast.Node) {
	enter := func(name string, typ *ast.FuncType, body ast.Node) {
		f.walk(scope{s.dir, append(slices.Clip(s.functions), function{name, typ})}, body)
	}
	ast.Inspect(root, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if n.Body != nil {
				enter(n.Name.Name, n.Type, n.Body)
			}
			return false
		case *ast.ValueSpec:
			for i, value := range n.Values {
				if _, literal := value.(*ast.BasicLit); literal {
					f.constants[s.qualify(n.Names[i].Name)] = value
				}
			}
		case *ast.KeyValueExpr:
			if holdsCode(n.Key) {
				f.follow(s, n.Value)
			}
		case *ast.CompositeLit:
			for _, cell := range codeColumn(n) {
				f.follow(s, cell)
			}
		case *ast.AssignStmt:
			for i, value := range n.Rhs {
				if closure, ok := value.(*ast.FuncLit); ok {
					enter(lastName(n.Lhs[i]), closure.Type, closure.Body)
				} else if holdsCode(n.Lhs[i]) {
					f.follow(s, value)
				}
			}
		case *ast.CallExpr:
			for i, argument := range n.Args {
				if f.parameters[parameter{s.qualify(lastName(n.Fun)), i}] {
					f.follow(s, argument)
				}
			}
		}
		return true
	})
}

// codeColumn gives the codes of a table: a slice of an unnamed struct, whose rows have no keys.
func codeColumn(table *ast.CompositeLit) (cells []ast.Expr) {
	slice, ok := table.Type.(*ast.ArrayType)
	if !ok {
		return nil
	}
	rowType, ok := slice.Elt.(*ast.StructType)
	if !ok {
		return nil
	}
	column := slices.IndexFunc(fieldNames(rowType.Fields), func(name *ast.Ident) bool { return holdsCode(name) })
	for _, element := range table.Elts {
		if row, ok := element.(*ast.CompositeLit); ok && column >= 0 && column < len(row.Elts) {
			cells = append(cells, row.Elts[column])
		}
	}
	return cells
}

func fieldNames(fields *ast.FieldList) (names []*ast.Ident) {
	for _, field := range fields.List {
		names = append(names, field.Names...)
	}
	return names
}

func holdsCode(target ast.Expr) bool {
	return slices.Contains([]string{"Code", "code", "HostedToolCode"}, lastName(target))
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

// follow notes the codes that an expression can stand for.
func (f *codeFinder) follow(s scope, e ast.Expr) {
	switch e := e.(type) {
	case *ast.BasicLit, *ast.BinaryExpr:
		if code := spelling(e); strings.Trim(code, "*") != "" {
			f.codes[code] = f.files.Position(e.Pos()).String()
		}
	case *ast.CallExpr:
		if lastName(e.Fun) == "Or" {
			for _, choice := range e.Args {
				f.follow(s, choice)
			}
		}
	case *ast.Ident, *ast.SelectorExpr:
		if value, ok := f.constants[s.qualify(lastName(e))]; ok {
			f.follow(s, value)
		}
		for _, around := range s.functions {
			names := fieldNames(around.typ.Params)
			if i := slices.IndexFunc(names, func(name *ast.Ident) bool { return name.Name == lastName(e) }); i >= 0 {
				f.parameters[parameter{s.qualify(around.name), i}] = true
			}
		}
	}
}

func spelling(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		return spelling(e.X) + spelling(e.Y)
	case *ast.BasicLit:
		if text, err := strconv.Unquote(e.Value); err == nil {
			return text
		}
	}
	return "*"
}
