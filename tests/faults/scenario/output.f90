! Fortran's own buffered input and output, for a scenario to call.
subroutine print_greeting() bind(c)
  print '(a)', 'from Fortran'
end subroutine

subroutine read_line() bind(c)
  character(len=8) :: line
  read (*, '(a)') line
end subroutine
