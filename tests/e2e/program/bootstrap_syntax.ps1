# Prints what Windows PowerShell 5.1 could not parse in a script, and each cut of it that would run.
param([string]$Path)
$ErrorActionPreference = 'Stop'
$parser = [Management.Automation.Language.Parser]
$text = [IO.File]::ReadAllText($Path)
$tokens = $errors = $null
$null = $parser::ParseInput($text, [ref]$tokens, [ref]$errors)
$errors | ForEach-Object Message

$newer = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals',
    'QuestionDot', 'QuestionLBracket', 'Clean'
$tokens | Where-Object { "$($_.Kind)" -in $newer } | ForEach-Object { "newer syntax: $($_.Text)" }
# 5.1 lacks these escapes and variables, and reads a file without a BOM in the ANSI code page.
$code = ($tokens | Where-Object Kind -ne Comment).Text -join ' '
@([regex]::Matches($code, '`[eu]|\$Is(Windows|Linux|MacOS)')) + @([regex]::Matches($text, '[^\x00-\x7f]')) |
    ForEach-Object { "not in 5.1: $_" }

foreach ($end in [regex]::Matches($text.TrimEnd(), '\n')) {
    $tree = $parser::ParseInput($text.Substring(0, $end.Index), [ref]$tokens, [ref]$errors)
    if (-not $errors -and $tree.EndBlock.Statements) { "runs when cut at $($end.Index)" }
}
