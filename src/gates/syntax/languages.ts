// What each grammar's node types are to the rules, which are written once, against these kinds.

/**
 * A `grouping` means nothing itself, like brackets round an expression, and the tree leaves it out. A `wrapper` holds
 * one expression or declaration, and does not alter what that is.
 */
const kinds = [
  ...(['comment', 'grouping', 'wrapper', 'type', 'import', 'declarations', 'declaration', 'assignment'] as const),
  ...(['name', 'string', 'interpolation', 'literal', 'list', 'pair', 'member', 'index', 'binary'] as const),
  ...(['call', 'arguments', 'function', 'parameters', 'class', 'decorator'] as const),
  ...(['block', 'if', 'switch', 'loop', 'try', 'handler', 'return', 'break', 'throw', 'assert'] as const),
];
export type Kind = (typeof kinds)[number];

const table = {
  js: {
    comment: 'comment html_comment empty_statement',
    grouping: 'parenthesized_expression parenthesized_type',
    wrapper: `expression_statement export_statement await_expression as_expression satisfies_expression
      non_null_expression type_assertion`,
    name: 'identifier type_identifier shorthand_property_identifier shorthand_property_identifier_pattern',
    string: 'string template_string',
    interpolation: 'template_substitution',
    literal: 'number true false null undefined regex',
    list: 'array object',
    pair: 'pair',
    member: 'member_expression meta_property',
    index: 'subscript_expression',
    binary: 'binary_expression',
    call: 'call_expression new_expression',
    arguments: 'arguments',
    function: `function_declaration function_expression generator_function generator_function_declaration
      arrow_function method_definition`,
    parameters: 'formal_parameters',
    class: 'class class_declaration abstract_class_declaration enum_declaration',
    decorator: 'decorator',
    type: `type_annotation type_arguments type_parameters type_predicate_annotation asserts_annotation
      interface_declaration type_alias_declaration ambient_declaration implements_clause function_signature
      method_signature abstract_method_signature index_signature override_modifier`,
    import: 'import_statement',
    declarations: 'lexical_declaration variable_declaration',
    declaration: 'variable_declarator',
    assignment: 'assignment_expression augmented_assignment_expression update_expression',
    block: 'program statement_block class_body switch_body switch_case switch_default',
    if: 'if_statement ternary_expression',
    switch: 'switch_statement',
    loop: 'for_statement for_in_statement while_statement do_statement',
    try: 'try_statement',
    handler: 'catch_clause',
    return: 'return_statement',
    break: 'break_statement continue_statement',
    throw: 'throw_statement',
  },
  python: {
    comment: 'comment line_continuation',
    grouping: 'parenthesized_expression decorated_definition',
    wrapper: 'expression_statement await',
    name: 'identifier',
    string: 'string',
    interpolation: 'interpolation',
    literal: 'integer float true false none',
    list: 'list tuple set dictionary',
    pair: 'pair',
    member: 'attribute dotted_name',
    index: 'subscript',
    binary: 'binary_operator boolean_operator comparison_operator',
    call: 'call',
    arguments: 'argument_list',
    function: 'function_definition lambda',
    parameters: 'parameters lambda_parameters',
    class: 'class_definition',
    decorator: 'decorator',
    type: 'type type_alias_statement',
    import: 'import_statement import_from_statement future_import_statement',
    assignment: 'assignment augmented_assignment named_expression delete_statement',
    block: 'module block',
    if: 'if_statement elif_clause conditional_expression',
    switch: 'match_statement',
    loop: 'for_statement while_statement for_in_clause',
    try: 'try_statement',
    handler: 'except_clause',
    return: 'return_statement',
    break: 'break_statement continue_statement',
    throw: 'raise_statement',
    assert: 'assert_statement',
  },
  go: {
    comment: 'comment empty_statement',
    grouping: 'parenthesized_expression statement_list literal_element import_spec_list var_spec_list',
    wrapper: 'expression_statement',
    name: 'identifier type_identifier package_identifier',
    string: 'interpreted_string_literal raw_string_literal',
    literal: 'int_literal float_literal rune_literal true false nil',
    list: 'literal_value',
    pair: 'keyed_element',
    member: 'selector_expression qualified_type',
    index: 'index_expression',
    binary: 'binary_expression',
    call: 'call_expression',
    arguments: 'argument_list',
    function: 'function_declaration method_declaration func_literal',
    parameters: 'parameter_list',
    import: 'import_declaration',
    declarations: 'var_declaration const_declaration type_declaration',
    declaration: 'var_spec const_spec type_spec type_alias short_var_declaration range_clause',
    assignment: 'assignment_statement inc_statement dec_statement',
    block: 'source_file block field_declaration_list expression_case type_case communication_case default_case',
    if: 'if_statement',
    switch: 'expression_switch_statement type_switch_statement select_statement',
    loop: 'for_statement',
    return: 'return_statement goto_statement',
    break: 'break_statement continue_statement',
  },
  rust: {
    comment: 'line_comment block_comment empty_statement',
    grouping: 'parenthesized_expression',
    wrapper: 'expression_statement await_expression try_expression',
    name: 'identifier type_identifier',
    string: 'string_literal raw_string_literal',
    literal: 'integer_literal float_literal boolean_literal char_literal',
    list: 'array_expression tuple_expression field_initializer_list',
    pair: 'field_initializer',
    member: 'field_expression scoped_identifier scoped_type_identifier',
    index: 'index_expression',
    binary: 'binary_expression',
    call: 'call_expression macro_invocation',
    arguments: 'arguments',
    function: 'function_item closure_expression',
    parameters: 'parameters closure_parameters',
    class: 'mod_item struct_item enum_item trait_item impl_item macro_definition',
    decorator: 'attribute_item',
    import: 'use_declaration',
    declaration: 'let_declaration let_condition const_item static_item type_item',
    assignment: 'assignment_expression compound_assignment_expr',
    block: 'source_file block declaration_list field_declaration_list match_block',
    if: 'if_expression',
    switch: 'match_expression',
    loop: 'for_expression while_expression loop_expression',
    return: 'return_expression',
    break: 'break_expression continue_expression',
  },
  java: {
    comment: 'line_comment block_comment',
    grouping: 'parenthesized_expression modifiers',
    wrapper: 'expression_statement',
    name: 'identifier type_identifier',
    string: 'string_literal',
    literal: `decimal_integer_literal hex_integer_literal decimal_floating_point_literal character_literal true false
      null_literal`,
    list: 'array_initializer element_value_array_initializer',
    member: 'field_access scoped_identifier',
    index: 'array_access',
    binary: 'binary_expression',
    call: 'method_invocation object_creation_expression',
    arguments: 'argument_list annotation_argument_list',
    function: 'method_declaration constructor_declaration compact_constructor_declaration lambda_expression',
    parameters: 'formal_parameters inferred_parameters',
    class: 'class_declaration interface_declaration enum_declaration record_declaration',
    decorator: 'annotation marker_annotation',
    import: 'import_declaration',
    declarations: 'local_variable_declaration field_declaration',
    declaration: 'variable_declarator resource',
    assignment: 'assignment_expression update_expression',
    block: `program block constructor_body class_body interface_body enum_body_declarations switch_block
      switch_block_statement_group`,
    if: 'if_statement ternary_expression',
    switch: 'switch_expression',
    loop: 'for_statement enhanced_for_statement while_statement do_statement',
    try: 'try_statement try_with_resources_statement',
    handler: 'catch_clause',
    return: 'return_statement',
    break: 'break_statement continue_statement',
    throw: 'throw_statement',
    assert: 'assert_statement',
  },
} satisfies Record<string, Partial<Record<Kind, string>>>;

export type Syntax = keyof typeof table;

/** Each node type's kind in this language. */
export function kindsIn(syntax: Syntax): Map<string, Kind> {
  const types: Partial<Record<Kind, string>> = table[syntax];
  return new Map(kinds.flatMap((kind) => types[kind]?.split(/\s+/).map((type) => [type, kind] as const) ?? []));
}

/** By file name, the language and its grammar. */
export const grammars: [RegExp, Syntax, string][] = [
  [/\.[cm]?jsx?$/, 'js', 'javascript'],
  [/\.[cm]?ts$/, 'js', 'typescript'],
  [/\.tsx$/, 'js', 'tsx'],
  [/\.pyi?$/, 'python', 'python'],
  [/\.go$/, 'go', 'go'],
  [/\.rs$/, 'rust', 'rust'],
  [/\.java$/, 'java', 'java'],
];

/** JavaScript with Flow's types mostly parses as TSX. */
export function grammarFor(path: string, text = ''): { syntax: Syntax; name: string } | undefined {
  const [, syntax, name = ''] = grammars.find(([pattern]) => pattern.test(path)) ?? [];
  return syntax && { syntax, name: name === 'javascript' && /@flow\b/.test(text) ? 'tsx' : name };
}

/** Valid code that a grammar is known to reject, and a character to fill its place with so that it parses. */
const gaps: [Syntax, RegExp, string][] = [
  ['js', /(?<=\bexport )type(?= \*)/g, ' '],
  ['js', /(?<=[<,/]\s{0,12})(in out|in|out)(?= [A-Z])/g, ' '],
  ['js', /(?<=typeof )import\(['"][^'"\n]*['"]\)|\bimport\(['"][^'"\n]*['"]\)(?=\.[A-Z])/g, '_'],
  // A tagged template may hold what is no escape, as in String.raw`C:\users`.
  ['js', /\\(?=u(?![\da-f]{4}|\{)|x(?![\da-f]{2}))/gi, '_'],
  // A reserved word as an export's name, or as a JSX attribute.
  ['js', /(?<=\w as )(null|void|true|false|undefined)(?=\s*[,}])/g, '_'],
  ['js', /(?<=\s)(class|for|in|default)(?==["'{])/g, '_'],
  // A generic call signature that follows another with no semicolon.
  [
    'js',
    /[ \t](?=<\s*(const )?\w+( extends| =|,|>\())(?<=[\w>\])}]\r?\n([ \t]*(\/\/.*|\/?\*.*)?\r?\n){0,50}[ \t]+)/g,
    ';',
  ],
  ['go', /\bnew(?=\((["\d-]|[\w.]+[( ]))/g, '_'],
  ['rust', /\bsafe(?= (fn|static) )/g, ' '],
];

/** Nodes take their text from the source as it is written, so this decides only their shape. */
export function withoutGrammarGaps(text: string, syntax: Syntax): string {
  return gaps
    .filter(([language]) => language === syntax)
    .reduce((result, [, gap, filler]) => result.replace(gap, ({ length }) => filler.repeat(length)), text);
}
