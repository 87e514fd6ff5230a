// The server can give the focus to a new row, but not to the field in it.
document.querySelector(".argument[autofocus] :is(input:not([type=hidden]), select, textarea, button.small)")?.focus();
