"""Words that a task spells out and code shortens, and forms that no ending tells."""

# Each group is searched as one word. None may share its stem with another meaning, as pointer does with point.
GROUPS = """
addr address, alloc allocate, app application, arg argument, async asynchronous, attr attribute, auth authenticate,
avg average, bg background, bool boolean, btn button, buf buffer, calc calculate, cb callback, char character,
cmd command, cmp compare comparison, col column, config conf cfg configure configuration, conn connect,
const constant, coord coordinate, ctx context, db database, decl declare declaration, del delete, desc description,
dest dst destination, dict dictionary, dim dimension, dir directory, dup duplicate, elem element, env environment,
eq equal equality, err error, eval evaluate, exc exception, exec execute, expr expression, ext extension, fmt format,
func fn function, img image, impl implement implementation, index idx indices, info information,
init initialize initialise initialization, int integer, iter iterate, lang language, len length, lib library,
max maximum, mem memory, min minimum, msg message, mul multiply multiplication, neg negative, num number, obj object,
op operation, opt option, param parameter, pkg package, pos position, prev previous, prop property, recv receive,
ref reference, regex regexp, repo repository, repr representation, req request, resp response, seq sequence,
src source, str string, sync synchronous, temp tmp temporary, util utility, val value, var variable, vec vector,

add addition, axis axes, child children, color colour, convert conversion, define definition, divide division,
hide hidden, matrix matrices, recursive recursion, remove removal, resolve resolution, vertex vertices, write written
"""
