from tck.cli import main

main()
