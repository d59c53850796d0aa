"""What sales and stock say about colours: demand, trends and the buy plan."""
