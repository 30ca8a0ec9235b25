;; What the test programs report of themselves, one fact a line.

(define (say . words)
  (for-each (lambda (word) (display word) (display " ")) words)
  (newline)
  (force-output))

(define (address-of object)
  (string-append "0x" (number->string (* 8 (quotient (##object->encoding object) 8)) 16)))

(define (argument n)
  (list-ref (command-line) n))

(define (collect name)
  (##gc)
  (let ((figures (##process-statistics)))
    (apply say name (f64vector->list figures))))
