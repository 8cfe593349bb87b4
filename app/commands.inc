/* Every command, in the order of --help. COMMAND(name) needs a `const command name_command`. */
COMMAND(hierarchy)
COMMAND(cut)
COMMAND(compare)
COMMAND(info)
COMMAND(convert)
COMMAND(generate)
COMMAND(simplify)
COMMAND(view)
